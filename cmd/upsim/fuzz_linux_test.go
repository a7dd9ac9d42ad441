package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/upsim/upsim/fuzz/campaign"
)

// Pods that can be slower than a reboot make this fail in some runs.
const unlucky = `
apiVersion: upsim/v1
kind: Scenario
cluster:
  pools: [{name: worker, nodes: 3}]
  timings: {podStart: 10s-4m, reboot: 2m-5m}
  objects:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: web, ports: [{containerPort: 80, hostPort: 8080}]}]}
steps: [{updateNodes: true}]
`

// stateOf gives a process's state and its parent, or nothing once it is gone.
func stateOf(id int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	_, _ = fmt.Sscan(string(stat[strings.LastIndex(string(stat), ")")+1:]), &state, &parent)
	return state, parent
}

func childrenOf(process *os.Process) (ids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		if _, parent := stateOf(id); parent == process.Pid {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestFuzzLosesNothingToSignals(t *testing.T) {
	g, home := NewWithT(t), t.TempDir()
	g.SetDefaultEventuallyTimeout(2 * time.Minute)
	g.Expect(os.WriteFile(filepath.Join(home, "unlucky.yaml"), []byte(unlucky), 0o600)).To(Succeed())
	fuzz := func(folder string, flags ...string) *exec.Cmd {
		command := exec.Command("upsim", append([]string{"fuzz", "unlucky.yaml", "--workers", "2", "--out", folder}, flags...)...)
		// Its own group, for the signal that a terminal sends to all of one.
		command.Dir, command.SysProcAttr = home, &syscall.SysProcAttr{Setpgid: true}
		g.Expect(command.Start()).To(Succeed())
		t.Cleanup(func() { _ = command.Process.Kill() })
		return command
	}
	saved := func(folder string) (*campaign.Summary, error) { return campaign.Load(filepath.Join(home, folder)) }

	// interrupt starts a campaign that would never end, and signals it once it has saved more runs.
	interrupt := func(folder string, done int, signal syscall.Signal, flags ...string) (runs, status int) {
		command := fuzz(folder, append(flags, "--for", "1h")...)
		g.Eventually(saved).WithArguments(folder).Should(HaveField("Runs", BeNumerically(">", done)))
		g.Eventually(childrenOf).WithArguments(command.Process).Should(HaveLen(2))
		// A worker that is killed from outside is no finding.
		victim := childrenOf(command.Process)[0]
		g.Expect(syscall.Kill(victim, syscall.SIGKILL)).To(Succeed())
		g.Eventually(childrenOf).WithArguments(command.Process).Should(And(HaveLen(2), Not(ContainElement(victim))))

		workers := childrenOf(command.Process)
		g.Expect(syscall.Kill(-command.Process.Pid, signal)).To(Succeed())
		g.Expect(command.Wait()).NotTo(Succeed())
		for _, id := range workers {
			// In a container with no init process, an orphan stays a zombie.
			g.Eventually(func() string { state, _ := stateOf(id); return state }).Should(BeElementOf("", "Z"))
		}
		summary, err := saved(folder)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(summary.Parts[0].Finished).To(BeFalse())
		return summary.Runs, command.ProcessState.ExitCode()
	}
	_, status := interrupt("clean", 0, syscall.SIGINT, "--allow", "available")
	g.Expect(status).To(Equal(int(exitInterrupted)))

	runs := 0
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		runs, _ = interrupt("resumed", runs, signal)
	}
	runs += 30
	finish := func(folder string) *campaign.Summary {
		g.Expect(fuzz(folder, "--runs", strconv.Itoa(runs)).Wait()).To(MatchError("exit status 1"))
		summary, err := saved(folder)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(summary.Runs).To(Equal(runs))
		g.Expect(filepath.Glob(filepath.Join(home, folder, "findings", "*"))).To(ConsistOf(summary.Findings[0].Path()))
		summary.Findings[0].Folder = ""
		return summary
	}
	resumed, straight := finish("resumed"), finish("straight")
	g.Expect(resumed.Findings).To(Equal(straight.Findings))
	g.Expect(resumed.Coverage).To(Equal(straight.Coverage))
}
