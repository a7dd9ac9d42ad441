package plane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/upsim/upsim/cluster/live/internal/etcd"
)

// lock has etcd answer only those who can read the private folder. As envtest
// leaves it, any user of the machine could read and write the cluster there.
func (p *Plane) lock(storage *envtest.Etcd, server *envtest.APIServer) (client etcd.Client, err error) {
	// One certificate is the authority, the server and the client.
	certificate, key := filepath.Join(p.Folder(), "etcd.crt"), filepath.Join(p.Folder(), "etcd.key")
	pair, err := writeCertificate(certificate, key)
	if err != nil {
		return client, err
	}
	var addresses [3]string
	for i := range addresses {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return client, err
		}
		defer free.Close()
		addresses[i] = free.Addr().String()
	}
	clients, peers := "https://"+addresses[0], "https://"+addresses[1]
	// This is where envtest asks for its health.
	storage.URL = &url.URL{Scheme: "http", Host: addresses[2]}
	flags := storage.Configure().Set("listen-metrics-urls", storage.URL.String()).
		Set("listen-client-urls", clients).Set("advertise-client-urls", clients).Set("listen-peer-urls", peers)
	for _, side := range []string{"", "peer-"} {
		flags.Set(side+"cert-file", certificate).Set(side+"key-file", key).Set(side+"trusted-ca-file", certificate).Set(side+"client-cert-auth", "true")
	}
	server.Configure().Set("etcd-servers", clients).Set("etcd-cafile", certificate).Set("etcd-certfile", certificate).Set("etcd-keyfile", key)

	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(pair.Leaf)
	return etcd.Client{URL: clients, HTTP: &http.Client{Transport: &http.Transport{TLSClientConfig: config}}}, nil
}

func writeCertificate(certificateFile, keyFile string) (pair tls.Certificate, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return pair, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"upsim"}}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0), IsCA: true, BasicConstraintsValid: true,
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return pair, err
	}
	keyText, err := keyutil.MarshalPrivateKeyToPEM(key)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	if err := errors.Join(err, os.WriteFile(certificateFile, text, 0o600), os.WriteFile(keyFile, keyText, 0o600)); err != nil {
		return pair, err
	}
	return tls.X509KeyPair(text, keyText)
}
