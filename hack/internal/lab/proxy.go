package lab

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net"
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

	endRequests context.CancelFunc
}

// Close also ends the requests that are held back: one with an unread body never learns that its client left.
func (p *Proxy) Close() {
	p.endRequests()
	p.Server.Close()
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
	open, endRequests := context.WithCancel(context.Background())
	proxy := &Proxy{server, kubeconfig, endRequests}
	server.Config.ErrorLog, server.Config.BaseContext = quiet, func(net.Listener) context.Context { return open }
	server.StartTLS()
	cluster.Server, cluster.CertificateAuthorityData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := clientcmd.WriteToFile(*config, kubeconfig); err != nil {
		proxy.Close()
		return nil, err
	}
	return proxy, nil
}
