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

func needServer() cluster.Backend {
	if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
		Skip("this needs a real API server: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
	}
	backend, err := live.Envtest(live.Options{Progress: os.Stderr})
	Expect(err).NotTo(HaveOccurred())
	return backend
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
			"HTTP_PROXY="+decoy.URL, "HTTPS_PROXY="+decoy.URL, "ETCD_DISCOVERY="+decoy.URL)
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

		if signal != 0 {
			Expect(syscall.Kill(-child.Process.Pid, signal)).To(Succeed()) // its whole group, as a terminal does
		} else {
			fmt.Fprintln(input, order)
		}
		if order == "close" {
			Expect(output.ReadString('\n')).To(Equal("closed: <nil>\n"))
			Expect(os.ReadDir(temporary)).To(BeEmpty())
		}
		Eventually(os.ReadDir, "20s").WithArguments(temporary).Should(BeEmpty())
		for _, id := range processes {
			Eventually(running, "20s").WithArguments(id).Should(BeFalse())
		}
		Expect(calls.Load()).To(BeZero())
	},
		Entry("when closed", "close", syscall.Signal(0)),
		Entry("after a panic", "panic", syscall.Signal(0)),
		Entry("after Ctrl-C", "", syscall.SIGINT),
		Entry("after SIGTERM", "", syscall.SIGTERM),
	)

	It("halts the run when the server dies", func() {
		backend, temporary := needServer(), GinkgoT().TempDir()
		GinkgoT().Setenv("TMPDIR", temporary)
		kernel := sim.New(sim.Options{})
		c, err := cluster.New(kernel, cluster.Options{Backend: backend, APIOnly: true})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(c.Close)
		for _, id := range serverProcesses(temporary) {
			Expect(syscall.Kill(id, syscall.SIGKILL)).To(Succeed())
			Eventually(running, "20s").WithArguments(id).Should(BeFalse())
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
