//go:build unix

package child_test

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/scenarios/internal/guests/child"
	"github.com/upsim/upsim/scenarios/internal/guests/wire"
)

func TestChild(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Child")
}

var _ = It("stops a guest that never comes to rest, and shows its loop", func() {
	file := filepath.Join(GinkgoT().TempDir(), "probe")
	Expect(exec.Command("go", "build", "-C", "../../../../sim/guest", "-o", file, "./internal/probe").CombinedOutput()).To(BeEmpty())
	program, err := child.Inspect(file)
	Expect(err).NotTo(HaveOccurred())
	origin := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	guest, err := program.Start([]string{"spin"}, "default", origin)
	Expect(err).NotTo(HaveOccurred())
	defer guest.Kill()

	guest.Patience = 3 * time.Second
	report := guest.Exchange(wire.Order{Start: &wire.Start{Version: wire.Version, Origin: origin}})
	Expect(report.Unfit).To(And(ContainSubstring("did not come to rest"), ContainSubstring("main.spin")))
})
