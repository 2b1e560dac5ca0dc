package remote

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"
)

// An originJar returns a cookie only to the origin that set it, which is all
// that a load balancer needs. A browser's jar would share it with other ports
// and with neighbouring hosts.
type originJar struct {
	jars sync.Map // of *cookiejar.Jar, by origin
}

func (o *originJar) jarFor(u *url.URL) *cookiejar.Jar {
	empty, _ := cookiejar.New(nil) // It never fails.
	jar, _ := o.jars.LoadOrStore(u.Scheme+"://"+u.Host, empty)
	return jar.(*cookiejar.Jar)
}

func (o *originJar) SetCookies(u *url.URL, cookies []*http.Cookie) {
	o.jarFor(u).SetCookies(u, cookies)
}

func (o *originJar) Cookies(u *url.URL) []*http.Cookie { return o.jarFor(u).Cookies(u) }
