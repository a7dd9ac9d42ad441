//go:build unix

package live_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/cluster/live/internal/assets"
	"github.com/upsim/upsim/sim"
)

const childVariable = "UPSIM_TEST_CHILD"

// The specs below start this binary again as a user of the back end.
func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	backend, err := live.Envtest(live.Options{})
	if err != nil {
		panic(err)
	}
	c, err := cluster.New(sim.New(sim.Options{}), cluster.Options{Backend: backend, APIOnly: true})
	if err == nil {
		_, err = c.Write(kube.Request{Verb: kube.Delete, Kind: kube.Namespaces.GroupKind, Name: "kube-node-lease"})
	}
	fmt.Println("written:", err)
	if order, _ := bufio.NewReader(os.Stdin).ReadString('\n'); order == "panic\n" {
		go panic("on another goroutine, where no deferred call helps")
		time.Sleep(time.Minute)
	}
	fmt.Println("closed:", c.Close())
	os.Exit(0)
}

// needServer skips a spec, or sees to it that the programs are installed and returns their folder.
func needServer() string {
	if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
		Skip("this needs a real API server: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
	}
	folder, err := assets.Find("", os.Stderr)
	Expect(err).NotTo(HaveOccurred())
	return folder
}

// serverProcesses reads the IDs of the processes that were launched under a temporary folder.
func serverProcesses(temporary string) (ids []int) {
	files, _ := filepath.Glob(temporary + "/upsim-envtest-*/running/*")
	for _, file := range files {
		id, err := strconv.Atoi(filepath.Base(file))
		Expect(err).NotTo(HaveOccurred())
		ids = append(ids, id)
	}
	Expect(len(ids)).To(BeNumerically(">=", 2))
	return ids
}

func running(id int) bool {
	// In a container with no init process, an orphan stays a zombie.
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	return syscall.Kill(id, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

// listeners returns the addresses, as Linux writes them, on which a process listens.
func listeners(id int) (addresses []string) {
	const local, state, inode, listening = 1, 3, 9, "0A"
	sockets := map[string]bool{}
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", id))
	for _, file := range files {
		target, _ := os.Readlink(file)
		sockets[target] = true
	}
	for _, table := range []string{"tcp", "tcp6"} {
		text, _ := os.ReadFile("/proc/net/" + table)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); fields[state] == listening && sockets["socket:["+fields[inode]+"]"] {
				addresses = append(addresses, fields[local])
			}
		}
	}
	return addresses
}

// failingAssets returns a folder whose etcd exits, as on a port that is taken, the first so many times.
func failingAssets(times int) string {
	installed, folder := needServer(), GinkgoT().TempDir()
	Expect(os.Symlink(filepath.Join(installed, "kube-apiserver"), filepath.Join(folder, "kube-apiserver"))).To(Succeed())
	Expect(os.WriteFile(filepath.Join(folder, "etcd"), fmt.Appendf(nil, `#!/bin/sh
[ "$1" = --help ] || { echo >> "$0.starts"; [ $(wc -l < "$0.starts") -gt %d ]; } || { echo address already in use; exit 1; }
exec '%s/etcd' "$@"
`, times, installed), 0o700)).To(Succeed())
	return folder
}

var _ = Describe("The envtest back end", func() {
	DescribeTable("ignores the user's cluster, and leaves nothing behind", func(order string, signal syscall.Signal) {
		needServer()
		var calls atomic.Int32
		decoy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
		DeferCleanup(decoy.Close)
		temporary, kubeconfig := GinkgoT().TempDir(), filepath.Join(GinkgoT().TempDir(), "config")
		Expect(os.WriteFile(kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c,
contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, decoy.URL), 0o600)).To(Succeed())

		child := exec.Command(os.Args[0])
		child.Env = append(os.Environ(), childVariable+"=1", "TMPDIR="+temporary, "USE_EXISTING_CLUSTER=true", "KUBECONFIG="+kubeconfig,
			"HTTP_PROXY="+decoy.URL, "HTTPS_PROXY="+decoy.URL, "ETCD_DISCOVERY="+decoy.URL, "KUBERNETES_MASTER="+decoy.URL,
			"TEST_ASSET_KUBE_APISERVER=/no/such/program", "TEST_ASSET_ETCD=/no/such/program", "KUBEBUILDER_CONTROLPLANE_START_TIMEOUT=1ns")
		child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		input, err := child.StdinPipe()
		Expect(err).NotTo(HaveOccurred())
		pipe, err := child.StdoutPipe()
		Expect(err).NotTo(HaveOccurred())
		Expect(child.Start()).To(Succeed())
		DeferCleanup(func() { _, _ = child.Process.Kill(), child.Wait() })
		output := bufio.NewReader(pipe)
		Expect(output.ReadString('\n')).To(Equal("written: <nil>\n"))
		processes := serverProcesses(temporary)
		if runtime.GOOS == "linux" {
			const loopback = "^(0100007F|0{24}01000000):"
			for _, id := range processes {
				Expect(listeners(id)).To(HaveEach(MatchRegexp(loopback)))
			}
		}

		if signal != 0 {
			Expect(syscall.Kill(-child.Process.Pid, signal)).To(Succeed()) // its whole group, as a terminal does
		} else {
			fmt.Fprintln(input, order)
		}
		if order == "close" {
			Expect(output.ReadString('\n')).To(Equal("closed: <nil>\n"))
			Expect(os.ReadDir(temporary)).To(BeEmpty())
		}
		Eventually(os.ReadDir, "2m").WithArguments(temporary).Should(BeEmpty())
		for _, id := range processes {
			Eventually(running, "2m").WithArguments(id).Should(BeFalse())
		}
		Expect(calls.Load()).To(BeZero())
	},
		Entry("when closed", "close", syscall.Signal(0)),
		Entry("after a panic", "panic", syscall.Signal(0)),
		Entry("after Ctrl-C", "", syscall.SIGINT),
		Entry("after SIGTERM", "", syscall.SIGTERM),
	)

	It("says why a server does not start, and leaves nothing behind", func() {
		backend, err := live.Envtest(live.Options{Assets: failingAssets(100)})
		Expect(err).NotTo(HaveOccurred())
		temporary := GinkgoT().TempDir()
		GinkgoT().Setenv("TMPDIR", temporary)
		Expect(cluster.New(sim.New(sim.Options{}), cluster.Options{Backend: backend})).Error().To(MatchError(ContainSubstring("address already in use")))
		Expect(os.ReadDir(temporary)).To(BeEmpty())
	})

	It("tries again when a port is taken, and halts the run when the server dies", func() {
		backend, err := live.Envtest(live.Options{Assets: failingAssets(1)})
		Expect(err).NotTo(HaveOccurred())
		temporary := GinkgoT().TempDir()
		GinkgoT().Setenv("TMPDIR", temporary)
		kernel := sim.New(sim.Options{})
		c, err := cluster.New(kernel, cluster.Options{Backend: backend, APIOnly: true})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(c.Close)
		for _, id := range serverProcesses(temporary) {
			Expect(syscall.Kill(id, syscall.SIGKILL)).To(Succeed())
			Eventually(running, "2m").WithArguments(id).Should(BeFalse())
		}
		kernel.NewActor("user").After(time.Second, func() {
			_, err = c.Write(kube.Request{Verb: kube.Delete, Kind: kube.Namespaces.GroupKind, Name: "kube-node-lease"})
		})
		Expect(kernel.Run(time.Hour)).To(Succeed())
		Expect(kernel.Elapsed()).To(Equal(time.Second))
		Expect(err).To(HaveOccurred())
		Expect(c.Err()).To(MatchError(ContainSubstring("the back end failed on delete Namespace/kube-node-lease")))
	})
})
