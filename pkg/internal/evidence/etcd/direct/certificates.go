package direct

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kubectl-fix/kubectl-fix/pkg/internal/util/bounded"
)

func (o Options) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CACert != "" {
		authority, err := readPEM("--etcd-cacert", o.CACert)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fmt.Errorf("--etcd-cacert: %s holds no certificate", o.CACert)
		}
	}
	if o.Cert == "" {
		return config, nil
	}
	certificate, err := readPEM("--etcd-cert", o.Cert)
	if err != nil {
		return nil, err
	}
	key, err := readPEM("--etcd-key", o.Key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("cannot use --etcd-cert with --etcd-key: %w", err)
	}
	// Go would hold back a certificate of another authority, and etcd then only says that it got none.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	return config, nil
}

// readPEM also takes a file that was saved on Windows, or pasted with its indentation.
func readPEM(flag, path string) ([]byte, error) {
	const maxMiB = 4
	content, err := bounded.ReadFile(path, maxMiB)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	var plain []byte
	for _, line := range bytes.FieldsFunc(content, func(r rune) bool { return r == '\n' || r == '\r' }) {
		plain = append(append(plain, bytes.Join(bytes.Fields(line), []byte(" "))...), '\n')
	}
	if block, _ := pem.Decode(plain); block == nil {
		return nil, fmt.Errorf("%s: %s is not PEM, or is cut off: it needs a -----BEGIN line, base64 and an -----END line", flag, path)
	}
	return plain, nil
}
