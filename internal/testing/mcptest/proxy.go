package mcptest

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Proxy returns a handler that passes each request on to the server at target.
func Proxy(target *url.URL) http.HandlerFunc {
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return func(w http.ResponseWriter, r *http.Request) {
		// Otherwise the start of an answer closes the request's body, and the
		// proxy, if it is still reading that body, drops the rest of the answer.
		_ = http.NewResponseController(w).EnableFullDuplex() // Every server of net/http supports it.
		proxy.ServeHTTP(w, r)
	}
}
