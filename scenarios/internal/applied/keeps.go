package applied

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/references"
	"github.com/upsim/upsim/sim"
)

// deletionReach is how many causes lie between a tool's delete and that of a claim, through an owner or a namespace.
const deletionReach = 6

// keepsData holds when nothing that the tool deletes takes stored data along.
func (u *Updater) keepsData(c *invariants.Checker) {
	for _, claim := range kube.Claims.List(c.View, "") {
		c.Checked(kube.KeyOf(claim).String())
	}
	c.OnRequest(func(exchange kube.Exchange) {
		if exchange.Verb != kube.Delete || len(exchange.Changes) == 0 || exchange.Kind != kube.Claims.GroupKind && exchange.Kind != kube.CRDs {
			return
		}
		pruned := u.pruneBehind(c, exchange.Event)
		if pruned.ID == 0 {
			return
		}
		f := invariants.Finding{
			Subject: exchange.Event.Key.String(), Causes: []sim.EventID{pruned.ID, exchange.Event.ID},
			Advice: "Keep it in the release, or under its old name. With Helm, give it the annotation helm.sh/resource-policy: keep in the release before.",
		}
		why := fmt.Sprintf(", since %s no longer has %s", u.current.version, pruned.Key)
		switch object := exchange.Before.(type) {
		case *corev1.PersistentVolumeClaim:
			volume := kube.Volumes.Get(c.View, "", object.Spec.VolumeName)
			if volume == nil {
				return
			}
			f.Message = "is deleted with the data of its volume" + why
			if f.Warning = volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain; f.Warning {
				f.Message = "is deleted" + why + "; its volume is retained, and nothing uses that"
			}
		case *unstructured.Unstructured:
			others := slices.DeleteFunc(c.View.List(admin.DefinedKind(object), ""), func(each kube.Object) bool { return u.Dropped(kube.KeyOf(each)) })
			if len(others) == 0 {
				return
			}
			f.Message = fmt.Sprintf("is deleted with its %s%s", invariants.Counted(len(others), "object"), why)
		}
		c.Report(f)
	})
}

// pruneBehind returns the tool's delete of a dropped object that an event follows from, or the zero event.
func (u *Updater) pruneBehind(c *invariants.Checker, event sim.Event) sim.Event {
	for range deletionReach {
		if event.Actor == u.Actor() && event.Verb == string(kube.Delete) && u.Dropped(event.Key) {
			return event
		}
		if event.Cause == 0 {
			break
		}
		event = c.Event(event.Cause)
	}
	return sim.Event{}
}

// keepsReferences holds when no pod, and no template, names something that the tool has taken away.
// A running pod does not notice that, and its next replacement cannot start.
func (u *Updater) keepsReferences(c *invariants.Checker) {
	before := map[sim.Key]kube.Object{}
	c.OnRequest(func(exchange kube.Exchange) {
		if key := exchange.Event.Key; exchange.Event.Actor == u.Actor() && key.Group == "" && before[key] == nil && exchange.Before != nil {
			before[key] = exchange.Before
		}
	})
	c.AtEnd(func() {
		for _, kind := range slices.Concat(invariants.WorkloadKinds, []schema.GroupKind{kube.CronJobs.GroupKind, kube.Pods.GroupKind}) {
			for _, object := range c.View.List(kind, "") {
				if spec := liveSpecOf(object); spec != nil {
					u.checkReferences(c, object, spec, before)
				}
			}
		}
	})
}

// liveSpecOf returns the pod spec of a topmost workload, or of a pod that has none.
func liveSpecOf(object kube.Object) *corev1.PodSpec {
	if pod, ok := object.(*corev1.Pod); ok && len(pod.OwnerReferences) == 0 && invariants.Present(pod) {
		return &pod.Spec
	}
	if template := kube.TemplateOf(object); template != nil && object.GetDeletionTimestamp() == nil &&
		(kube.KindOf(object) != kube.ReplicaSets.GroupKind || metav1.GetControllerOfNoCopy(object) == nil) {
		return &template.Spec
	}
	return nil
}

func (u *Updater) checkReferences(c *invariants.Checker, user kube.Object, spec *corev1.PodSpec, before map[sim.Key]kube.Object) {
	for _, reference := range references.Of(spec) {
		key := sim.Key{Kind: reference.Kind.Kind, Namespace: user.GetNamespace(), Name: reference.Name}
		now := c.Get(key)
		if c.Checked(kube.KeyOf(user).String()); !reference.In(before[key]) || reference.In(now) || now == nil && (reference.Key != "" || !u.Dropped(key)) {
			continue
		}
		what := key.String()
		if now != nil {
			what = "the key " + reference.Key + " of " + what
		}
		c.Report(invariants.Finding{
			Subject: kube.KeyOf(user).String(), Topic: what, Causes: []sim.EventID{u.written[key]}, Since: c.SinceLatest([]sim.EventID{u.written[key]}),
			Message: "names " + what + ", which the update removed, so a new pod of it cannot start",
			Advice:  "Keep that until nothing names it, or take the reference out in the same release.",
		})
	}
}
