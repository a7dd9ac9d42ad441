package plane_test

import (
	"net/http"
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/live/internal/assets"
	"github.com/upsim/upsim/cluster/live/internal/plane"
)

func TestEtcdNeedsCredentials(t *testing.T) {
	if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("this needs a real API server: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
	}
	g := NewWithT(t)
	folder, err := assets.Find("", os.Stderr)
	g.Expect(err).NotTo(HaveOccurred())
	server, err := plane.Start(folder)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { g.Expect(server.Stop()).To(Succeed()) }()
	g.Expect(server.Etcd.Revision()).To(BeNumerically(">", 1))

	stranger, transport := server.Etcd, server.Etcd.HTTP.Transport.(*http.Transport).Clone()
	transport.TLSClientConfig.Certificates, stranger.HTTP = nil, &http.Client{Transport: transport}
	g.Expect(stranger.Revision()).Error().To(HaveOccurred())
}
