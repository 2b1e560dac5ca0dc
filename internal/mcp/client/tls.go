package client

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// newTransport returns the transport for one server and its sign-in.
func newTransport(caFiles []string) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	if len(caFiles) > 0 {
		// As in Node, a bad file stops no server that does not need it. For one
		// that does, certificateAdvice names the file.
		roots, _ := loadRoots(caFiles)
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return transport
}

// loadRoots returns the system's certificates and those of the files that can
// be read, with an error for the first that cannot.
func loadRoots(files []string) (roots *x509.CertPool, first error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, file := range files {
		text, err := textfile.File{Path: file}.Read()
		switch {
		case err != nil:
		case !text.Exists:
			err = fmt.Errorf("the certificate file %s does not exist", file)
		case !roots.AppendCertsFromPEM([]byte(text.Content)):
			err = fmt.Errorf("%s holds no certificate in PEM format", file)
		}
		if first == nil {
			first = err
		}
	}
	return roots, first
}

// certificateAdvice returns the next step after a certificate was not trusted.
func certificateAdvice(caFiles []string) error {
	if _, err := loadRoots(caFiles); err != nil {
		return err
	}
	return errors.New(`to trust a private certificate authority, name its PEM file in the server's "caFile"`)
}
