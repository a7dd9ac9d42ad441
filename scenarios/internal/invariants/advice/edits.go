package advice

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

func editOf(key sim.Key) invariant.Edit {
	return invariant.Edit{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
}

// Patching returns the edit that applies a JSON merge patch.
func Patching(key sim.Key, patch string) []invariant.Edit {
	edit := editOf(key)
	edit.Patch = json.RawMessage(patch)
	return []invariant.Edit{edit}
}

func deleting(key sim.Key) invariant.Edit {
	edit := editOf(key)
	edit.Delete = true
	return edit
}

// oneAtATime is the patch that lets a budget allow one disruption.
const oneAtATime = `{"spec":{"minAvailable":null,"maxUnavailable":1}}`

// newBudget returns the edit that lets a drain take one pod of a workload at a time.
func newBudget(w *invariants.Workload) []invariant.Edit {
	type spec struct {
		MaxUnavailable int                   `json:"maxUnavailable"`
		Selector       *metav1.LabelSelector `json:"selector"`
	}
	manifest, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata map[string]string `json:"metadata"`
		Spec     spec              `json:"spec"`
	}{
		metav1.TypeMeta{APIVersion: "policy/v1", Kind: kube.Budgets.Kind},
		map[string]string{"name": w.Key.Name, "namespace": w.Key.Namespace},
		spec{1, kube.SelectorOf(w.Object)},
	})
	if err != nil || w.Object == nil {
		return nil
	}
	edit := editOf(sim.Key{Group: kube.Budgets.Group, Kind: kube.Budgets.Kind, Namespace: w.Key.Namespace, Name: w.Key.Name})
	edit.Create = manifest
	return []invariant.Edit{edit}
}
