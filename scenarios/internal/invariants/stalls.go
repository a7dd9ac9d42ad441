package invariants

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/sim"
)

// stalledPools finds the nodes and pools that keep nodes from being updated.
func (p *Panel) stalledPools() (found []finding) {
	nodes, seen := kube.Nodes.List(p.in.View, ""), map[string]bool{}
	for _, b := range p.blockers() {
		seen[b.pod.Spec.NodeName] = kube.NodeReady(kube.Nodes.Get(p.in.View, "", b.pod.Spec.NodeName))
	}
	for _, pool := range p.in.View.List(poolKind, "") {
		key := kube.KeyOf(pool)
		if !poolHasWork(pool) {
			continue
		}
		if paused(pool) {
			if key.Name == api.MasterPool {
				found = append(found, finding{
					warning: true, subject: key.String(), edits: patching(key, unpause), advice: "Unpause the pool.",
					message: "is paused, and the update cannot finish without the control plane",
				})
			}
			continue
		}
		var selector metav1.LabelSelector
		fields, _ := field(pool, "spec", "nodeSelector").(map[string]any)
		if len(fields) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &selector) != nil {
			continue
		}
		for _, node := range nodes {
			if seen[node.Name] || !kube.Matches(&selector, node.Labels) {
				continue
			}
			if f := p.diagnoseNode(node); f.message != "" {
				f.subject, f.node, f.since = kube.KeyOf(node).String(), node.Name, cmp.Or(p.sinceLatest(f.causes), &p.began.at)
				f.message += ", so it counts as unavailable and stalls pool " + key.Name
				found, seen[node.Name] = append(found, f), true
			}
		}
	}
	return found
}

func (p *Panel) diagnoseNode(node *corev1.Node) finding {
	state := p.nodes.state(node.Name)
	if !kube.NodeReady(node) {
		f := finding{message: "is not ready", causes: p.chain(state.down), advice: "Repair the node or remove it from the cluster, or raise the pool's maxUnavailable."}
		if state.planned {
			f.message, f.causes = "never came back from its reboot", append(f.causes, state.cordon)
		} else if state.down == 0 {
			f.message = "was not ready before the update"
		}
		return f
	}
	for _, c := range node.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == corev1.NodeDiskPressure || c.Type == corev1.NodeNetworkUnavailable) {
			return finding{message: "has the condition " + string(c.Type), advice: "Repair the node, or raise the pool's maxUnavailable."}
		}
	}
	if !node.Spec.Unschedulable {
		return finding{}
	}
	f := finding{
		message: "was cordoned before the update", causes: []sim.EventID{state.cordon},
		advice: "Uncordon the node, or raise the pool's maxUnavailable.", edits: patching(kube.KeyOf(node), `{"spec":{"unschedulable":false}}`),
	}
	if state.cordon != 0 {
		f.message = "was cordoned by hand"
		if actor := p.event(state.cordon).Actor; orchestrates(actor) {
			f.message, f.edits = "was cordoned by "+actor+" and never uncordoned", nil
			f.advice = "No pod holds its drain up. Whatever updates a node must go on to reboot it and then uncordon it."
		}
	}
	return f
}

// stalledRelease finds what keeps the release in force from being applied. It
// looks no further than the first run level that is held.
func (p *Panel) stalledRelease() (found []finding) {
	t := p.updates.target
	if t == nil || !underWay(p.updates.version) {
		return nil
	}
	held := map[string]bool{} // the components of this level whose task is held
	for i := range t.tasks {
		task := &t.tasks[i]
		if len(held) > 0 && task.stage != t.tasks[i-1].stage {
			break
		}
		if held[task.Component] || !p.updates.managed(task.Manifest) {
			continue
		}
		if stalls, holds := t.diagnoseTask(i); holds {
			found, held[task.Component] = append(found, stalls...), !t.release.Plain || task.refusal != nil || p.get(task.Key) == nil
		}
	}
	return found
}

// diagnoseTask reports whether a task holds the update, and why if the cluster shows it.
func (t *target) diagnoseTask(i int) (found []finding, holds bool) {
	task := &t.tasks[i]
	live, w := t.get(task.Key), t.census.byKey[task.Key]
	switch {
	case task.refusal != nil && t.now()-task.refusal.last.Event.At < longAgo:
		return []finding{t.diagnoseRefusal(task)}, true
	case deletes(task.Manifest):
		// An orchestrator may take an unknown kind to mean that there is nothing to delete.
		if !t.served(task.Key) && mentions(conditionOf(t.updates.version, api.Failing).message, task.Key.Kind) {
			return []finding{t.diagnoseUnknownKind(i)}, true
		}
	case kindOf(task.Key) == operatorKind && !createOnly(task.Manifest):
		return t.diagnoseOperator(i, live)
	case live == nil && !t.served(task.Key):
		return []finding{t.diagnoseUnknownKind(i)}, true
	case createOnly(task.Manifest):
	case w != nil && unfinished(w) != "" && (t.release.Plain || failedDeployment(w.object)):
		return []finding{t.diagnoseRollout(w)}, true
	case live != nil && failedJob(live):
		return []finding{{
			subject: task.Key.String(), causes: []sim.EventID{task.written}, since: t.sinceLatest([]sim.EventID{task.written}),
			message: "has failed, and the update cannot pass it", advice: "Remove what made its pods fail, and delete the Job so that it runs again.",
		}}, true
	case live != nil && live.GetDeletionTimestamp() != nil && kube.TemplateOf(live) != nil:
		return []finding{{
			subject: task.Key.String(), advice: "Let the deletion finish, so that it can be made again.",
			message: joined(", held by the finalizer ", "is being deleted", listed(live.GetFinalizers())),
		}}, true
	}
	return nil, false
}

func (t *target) diagnoseRefusal(task *task) finding {
	r := task.refusal
	f := finding{
		subject: task.Key.String(), since: &r.first.At, causes: []sim.EventID{t.accepted.event, r.first.ID, r.last.Event.ID},
		message: fmt.Sprintf("its %s from %s was refused %s: %s", r.last.Verb, task.File, counted(r.count, "time"), r.last.Event.Note),
		advice:  joined(" ", "Correct the manifest, or remove the cause of the refusal.", webhookRemedy(r.last.Event.Note)),
	}
	if r.last.Before != nil && r.last.Object != nil {
		f.message = joined("; it differs from the live object in ", f.message, listed(differingFields(r.last.Before, r.last.Object)))
	}
	if r.last.Before != nil && immutable(r.last.Event.Note) {
		f.advice = "That field cannot change, and an update never deletes an object to make it again. Keep the old value, " +
			"ship the object under a new name, or delete it by hand."
	}
	return f
}

// served reports whether the API server knows a kind.
func (p *Panel) served(key sim.Key) bool {
	if _, builtIn := manifest.ClusterScoped(kindOf(key)); builtIn {
		return true
	}
	return slices.ContainsFunc(p.in.View.List(kube.CRDs, ""), func(crd kube.Object) bool { return defines(crd, key) })
}

func defines(crd kube.Object, key sim.Key) bool {
	return text(crd, "spec", "group") == key.Group && text(crd, "spec", "names", "kind") == key.Kind
}

func (t *target) diagnoseUnknownKind(i int) finding {
	task := &t.tasks[i]
	f := finding{
		subject: task.Key.String(), since: &t.accepted.at, causes: []sim.EventID{t.accepted.event},
		message: fmt.Sprintf("cannot be applied from %s: no matches for kind %q in version %q", task.File, task.Key.Kind, task.Object.GetAPIVersion()),
		advice:  "Ship the kind's CustomResourceDefinition in an earlier run level.",
	}
	for _, later := range t.tasks[i:] {
		if kindOf(later.Key) == kube.CRDs && defines(later.Object, task.Key) {
			f.message += "; its CustomResourceDefinition comes later, in " + later.File + ", and is never reached"
			f.advice = "Order the CustomResourceDefinition before the objects of its kind."
		}
	}
	return f
}

func (t *target) diagnoseOperator(i int, live kube.Object) (found []finding, holds bool) {
	task := &t.tasks[i]
	state := operatorTrouble(task.Manifest, live)
	if state == "" {
		return nil, false
	}
	f := finding{
		subject: task.Key.String(), since: &t.accepted.at, causes: []sim.EventID{t.accepted.event},
		message: "the update waits for this operator, which " + state, advice: "Repair the operator. Its conditions say what it needs.",
	}
	var overridden []string
	for _, earlier := range t.tasks[:i] {
		w := t.census.byKey[earlier.Key]
		switch {
		case earlier.Component != task.Component || w == nil:
		case t.updates.overridden(earlier.Key):
			overridden = append(overridden, earlier.Key.String())
		case unfinished(w) != "" && !createOnly(earlier.Manifest):
			rollout := t.diagnoseRollout(w)
			rollout.message += "; the update waits for " + task.Key.String()
			found = append(found, rollout)
		}
	}
	if len(overridden) > 0 {
		f.message += "; an override leaves " + listed(overridden) + " unmanaged, so the new version is never rolled out"
		f.advice, f.edits = "Remove the override from the ClusterVersion.", patching(versionKey, `{"spec":{"overrides":null}}`)
		f.causes = append(f.causes, t.objector.arose[versionKey].event)
		return append(found, f), true
	}
	if task.Key.Name == "machine-config" && (len(t.blockages) > 0 || len(t.stalledPools()) > 0) {
		return found, true // it only waits for the nodes
	}
	if len(found) == 0 {
		found = append(found, f)
	}
	return found, true
}
