package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// WriteCertificates makes a new authority, ca.crt, and with it tls.crt and
// tls.key, which are good for servers on loopback and for clients.
func WriteCertificates(folder string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	authority, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "etcd-lab"}, key)
	if err != nil {
		return err
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "member"}, NotBefore: authority.NotBefore, NotAfter: authority.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for n := range loopbackCount {
		leaf.IPAddresses = append(leaf.IPAddresses, loopbackAddress(n))
	}
	if leaf.Raw, err = x509.CreateCertificate(rand.Reader, leaf, authority, key.Public(), key); err != nil {
		return err
	}
	keyFile, err := keyutil.MarshalPrivateKeyToPEM(key)
	err = errors.Join(err, os.WriteFile(filepath.Join(folder, "tls.key"), keyFile, 0o600))
	for name, certificate := range map[string]*x509.Certificate{"ca.crt": authority, "tls.crt": leaf} {
		content, encodeErr := cert.EncodeCertificates(certificate)
		err = errors.Join(err, encodeErr, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	return err
}
