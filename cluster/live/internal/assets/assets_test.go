//go:build unix

package assets_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster/live/internal/assets"
)

func TestAssets(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Assets")
}

var _ = Describe("Find", func() {
	var path string
	var progress *strings.Builder
	program := func(folder, name, script string) {
		Expect(os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700)).To(Succeed())
	}
	const provide = `mkdir -p "$into"; cp "$0" "$into/etcd"; cp "$0" "$into/kube-apiserver"; echo "$into"`

	BeforeEach(func() {
		path, progress = GinkgoT().TempDir(), &strings.Builder{}
		GinkgoT().Setenv("PATH", path)
		GinkgoT().Setenv("HOME", GinkgoT().TempDir())
		GinkgoT().Setenv("XDG_CACHE_HOME", "")
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", "")
	})

	It("takes KUBEBUILDER_ASSETS, and does not pass over one that is wrong", func() {
		GinkgoT().Setenv("KUBEBUILDER_ASSETS", path)
		program(path, "kube-apiserver", "")
		Expect(assets.Find("", progress)).Error().To(MatchError(ContainSubstring("KUBEBUILDER_ASSETS is " + path + ": it holds no program etcd")))
		program(path, "etcd", "")
		Expect(assets.Find("", progress)).To(Equal(path))
		Expect(progress.String()).To(BeEmpty())
	})

	It("installs once, and says so", func() {
		program(path, "micromamba", `into="$5/bin"; `+provide)
		for range 2 {
			Expect(assets.Find("", progress)).To(WithTransform(func(folder string) string { return folder + "/etcd" }, BeARegularFile()))
		}
		Expect(strings.Count(progress.String(), "with micromamba")).To(Equal(1))
	})

	It("installs once for many callers at a time", func() {
		program(path, "micromamba", `echo run >> "$0.log"; sleep 0.1; into="$5/bin"; `+provide)
		failures := make(chan error)
		for range 4 {
			go func() {
				_, err := assets.Find("", nil)
				failures <- err
			}()
		}
		for range 4 {
			Expect(<-failures).To(Succeed())
		}
		Expect(os.ReadFile(filepath.Join(path, "micromamba.log"))).To(BeEquivalentTo("run\n"))
	})

	It("installs again over a copy that has lost a program", func() {
		program(path, "micromamba", `into="$5/bin"; test ! -e "$into" || exit; `+provide)
		folder, err := assets.Find("", nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(os.Remove(filepath.Join(folder, "etcd"))).To(Succeed())
		Expect(assets.Find("", nil)).To(Equal(folder))
		Expect(filepath.Join(folder, "etcd")).To(BeARegularFile())
	})

	It("goes on to setup-envtest when micromamba fails", func() {
		program(path, "micromamba", "exit 1")
		program(path, "setup-envtest", `into="$4/k8s"; `+provide)
		Expect(assets.Find("", nil)).To(BeADirectory())
	})

	It("says what failed, and lists the ways", func() {
		program(path, "micromamba", "echo offline >&2; exit 1")
		_, err := assets.Find("", nil)
		for _, part := range []string{"micromamba: exit status 1: offline", "setup-envtest is not on PATH", "set KUBEBUILDER_ASSETS"} {
			Expect(err).To(MatchError(ContainSubstring(part)))
		}
	})
})
