package lab

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Proxy stands on loopback between one user and the API server.
type Proxy struct {
	*httptest.Server
	// Kubeconfig leads through it.
	Kubeconfig string
}

// Interceptor answers a request, and may let the API server do so.
type Interceptor func(to http.ResponseWriter, request *http.Request, server http.Handler)

// Proxy starts one, and writes its kubeconfig to this path. The caller closes it.
func (c *ControlPlane) Proxy(user, kubeconfig string, intercept Interceptor) (*Proxy, error) {
	config, err := clientcmd.LoadFromFile(c.Kubeconfig(user))
	if err != nil {
		return nil, err
	}
	cluster := config.Clusters["lab"]
	upstream, err := url.Parse(c.Server)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(&rest.Config{DisableCompression: true, TLSClientConfig: rest.TLSClientConfig{CAData: cluster.CertificateAuthorityData}})
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{Transport: transport, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(upstream) }}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(to http.ResponseWriter, request *http.Request) { intercept(to, request, forward) }))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	cluster.Server, cluster.CertificateAuthorityData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := clientcmd.WriteToFile(*config, kubeconfig); err != nil {
		server.Close()
		return nil, err
	}
	return &Proxy{server, kubeconfig}, nil
}
