package fidelity

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/cluster/live"
	"github.com/upsim/upsim/internal/convert"
	"github.com/upsim/upsim/reports"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/invariant"
)

// updateNodes prints each node that it has updated. It gives a drain up once a try has left no fewer
// pods, since one that tolerates the cordon comes back at each.
const updateNodes = `
pods() { kubectl get pods -A --field-selector spec.nodeName=$1 -o name | wc -l; }
for node in $(kubectl get nodes -o 'jsonpath={.items[*].metadata.name}'); do
	until before=$(pods $node); kubectl drain $node --ignore-daemonsets --delete-emptydir-data --force --timeout 12s >&2; do
		[ $(pods $node) -lt $before ] || exit 0
	done
	kubectl annotate node $node upsim/reboot=now >&2
	while kubectl get node $node -o yaml | grep -q upsim/reboot:; do sleep 0.2; done
	kubectl uncordon $node >&2
	echo $node
done`

// TestRealDrain holds the kubectl strategy to the real kubectl drain, and has that run the fixes of each hang.
func TestRealDrain(t *testing.T) {
	if os.Getenv("UPSIM_ENVTEST") != "1" && os.Getenv("KUBEBUILDER_ASSETS") == "" {
		t.Skip("this needs a real control plane: set UPSIM_ENVTEST=1 to install one, or KUBEBUILDER_ASSETS")
	}
	hangs := 0
	for seed, compared := *firstSeed, 0; compared < *clusters; seed++ {
		s := generate(seed)
		scenario := s.scenario(t)
		ours, certain := predictDrain(t, scenario)
		// A small sample must not miss the hangs.
		if !certain || ours.Outcome != invariant.Stuck && compared == *clusters-1 && hangs == 0 {
			continue
		}
		compared++
		if ours.Outcome == invariant.Stuck {
			hangs++
		}
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			if updated, log := drainForReal(t, scenario, ""); updated != ours.Nodes.Rebooted {
				t.Fatalf("ours updates %d of %d nodes, and the real one %d:\n%s", ours.Nodes.Rebooted, len(s.nodes), updated, log)
			}
			t.Log("agrees:", ours.Outcome)
			if fixes := provenFixes(t, scenario, ours); ours.Outcome == invariant.Stuck && fixes != "" {
				if updated, log := drainForReal(t, scenario, fixes); updated != len(s.nodes) {
					t.Fatalf("after\n%s\nthe real one updates %d of %d nodes:\n%s", fixes, updated, len(s.nodes), log)
				}
				t.Log("the fixes end the hang")
			}
		})
	}
}

func (s *specimen) scenario(t *testing.T) *scenarios.Scenario {
	objects := []kube.Object{newStorageClass()}
	for _, w := range s.workloads {
		objects = append(objects, w.objects...)
	}
	scenario := &scenarios.Scenario{Cluster: scenarios.Cluster{Nodes: scenarios.KubectlNodes}, Steps: []scenarios.Step{{UpdateNodes: true}}}
	for _, node := range s.nodes {
		// The label makes one group of them all, which is drained by name.
		labels := map[string]string{"doks.digitalocean.com/node-pool": "all"}
		maps.Copy(labels, node.Labels)
		scenario.Cluster.Pools = append(scenario.Cluster.Pools, scenarios.Pool{Name: node.Name, Nodes: 1, Labels: labels, Taints: node.Spec.Taints})
	}
	for _, object := range objects {
		content, err := convert.Content(object)
		kind, unknown := apiutil.GVKForObject(object, scheme.Scheme)
		if err != nil || unknown != nil {
			t.Fatal(err, unknown)
		}
		manifest := &unstructured.Unstructured{Object: content}
		manifest.SetGroupVersionKind(kind)
		scenario.Cluster.Objects = append(scenario.Cluster.Objects, manifest)
	}
	return scenario
}

// predictDrain returns the first seed's result, and whether the others get as far.
func predictDrain(t *testing.T, scenario *scenarios.Scenario) (first *scenarios.Result, certain bool) {
	for seed := uint64(1); seed <= trials; seed++ {
		result, err := scenarios.Run(scenario, scenarios.Options{Seed: seed})
		if err != nil {
			t.Fatal(err)
		}
		if first == nil {
			first = result
		} else if result.Nodes.Rebooted != first.Nodes.Rebooted {
			return nil, false
		}
	}
	return first, true
}

// provenFixes returns the commands that upsim prints, if it says that they end the hang.
func provenFixes(t *testing.T, scenario *scenarios.Scenario, result *scenarios.Result) string {
	if err := scenarios.TryFixes(scenario, scenarios.Options{}, result); err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(result.Violations, func(f invariant.Finding) bool { return f.Fix != nil && f.Fix.Trial.Passes }) {
		return ""
	}
	var script strings.Builder
	if err := (&reports.Results{Runs: []*scenarios.Result{result}}).WriteFixes(&script); err != nil {
		t.Fatal(err)
	}
	return script.String()
}

// drainForReal runs a script and then the drains, and counts the nodes that were updated.
func drainForReal(t *testing.T, scenario *scenarios.Scenario, first string) (updated int, log string) {
	var stdout, stderr strings.Builder
	server, err := live.NewServer(live.ServerOptions{Speed: 1000, RealControllers: first != "", Program: func(ctx context.Context, access live.Access) error {
		command := exec.CommandContext(ctx, "sh", "-ec", fmt.Sprintf("{ :\n%s\n} >&2\n%s", first, updateNodes))
		command.Env, command.Stdout, command.Stderr = access.Environment, &stdout, &stderr
		return command.Run()
	}})
	if err == nil {
		_, err = scenarios.Serve(scenario, scenarios.ServeOptions{Server: server})
	}
	if err != nil {
		t.Fatal(err)
	}
	return len(strings.Fields(stdout.String())), stderr.String()
}
