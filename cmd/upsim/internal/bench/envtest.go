package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// contest is the same update in simulation, and by the real program on a real API server.
type contest struct {
	name            string
	simulated, real []string
}

// realSpeed shortens the served cluster's delays, so that the real program's own time is most of the row.
const realSpeed = "1000"

const (
	// helmScript gets the folder of the chart's versions.
	helmScript = `helm install shop "$1/1.0.0" --wait --set accountFirst=true && helm upgrade shop "$1/1.1.0" --wait --set accountFirst=true`
	// operatorScript runs a program until no node waits for its update or is cordoned.
	operatorScript = `pending() { kubectl get nodes -o json | grep -qE '"upsim/update"|"unschedulable"'; }
until pending; do sleep 0.1; done
"$1" &
while pending; do sleep 0.5; done
kill $!`
)

func (b *bench) helmContest() (contest, error) {
	chart, err := filepath.Abs("docs/examples/shop")
	return contest{
		name:      "Helm installs and upgrades the example chart",
		simulated: []string{"run", "--from", chart + "/1.0.0", "--to", chart + "/1.1.0", "--via", "helm", "--set", "accountFirst=true"},
		real:      []string{"serve", "--speed", realSpeed, "--", "sh", "-ec", helmScript, "sh", chart},
	}, err
}

func (b *bench) guestContest() (contest, error) {
	example, err := filepath.Abs("docs/examples/operator")
	guest, program := filepath.Join(b.scratch, "guest"), filepath.Join(b.scratch, "operator")
	for _, build := range [][]string{{b.builds[0], "build", "-C", example, "./cmd/guest", "-o", guest}, {"go", "build", "-C", example, "-o", program, "./cmd"}} {
		if output, err := exec.Command(build[0], build[1:]...).CombinedOutput(); err != nil {
			return contest{}, fmt.Errorf("%w\n%s", err, output)
		}
	}
	scenario := filepath.Join(example, "scenario.yaml")
	return contest{
		name:      "The example operator updates three nodes",
		simulated: []string{"run", scenario, "--variant", "plain", "--replaces", "pools", "--guest", "operator=" + guest},
		real:      []string{"serve", scenario, "--variant", "plain", "--speed", realSpeed, "--", "sh", "-ec", operatorScript, "sh", program},
	}, err
}

// printContest compares wall time, since a real program spends most of its own in waiting.
func (b *bench) printContest(c contest) error {
	var took [2]time.Duration
	var ours cost
	for i, arguments := range [][]string{c.real, c.simulated} {
		began := time.Now()
		var err error
		if ours, err = b.run(b.builds[0], arguments); err != nil {
			return err
		}
		took[i] = time.Since(began)
	}
	fmt.Printf("| %s, in wall time | %.3g s | %d MiB | %.3g s on envtest | %.0f |\n", c.name, took[1].Seconds(), ours.mib, took[0].Seconds(), took[0].Seconds()/took[1].Seconds())
	return nil
}
