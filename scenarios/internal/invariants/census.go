package invariants

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// workloadKinds are the kinds that keep pods running, owners first.
var workloadKinds = []schema.GroupKind{
	kube.Deployments.GroupKind, kube.StatefulSets.GroupKind, kube.DaemonSets.GroupKind, kube.ReplicaSets.GroupKind,
}

// podMakingKinds are the other kinds that have a pod spec.
var podMakingKinds = []schema.GroupKind{kube.CronJobs.GroupKind, kube.Jobs.GroupKind, kube.Pods.GroupKind}

// census counts each workload's serving pods, at a constant cost for each change.
type census struct {
	*Panel
	byKey map[sim.Key]*workload
	// byOwner has the workload of each owner of pods. It is nil for a Job.
	byOwner map[types.UID]*workload
	// byPod has the workload of every pod that there has been.
	byPod map[types.NamespacedName]*workload
	// read is how far the trace has been read for troubles.
	read    sim.EventID
	started bool

	// onPod is told of each change to a pod, before onLoss and onCount are.
	onPod   []func(old, updated *corev1.Pod)
	onLoss  []func(*workload, loss)
	onCount []func(*workload)
}

func newCensus(p *Panel) *census {
	c := &census{
		Panel: p, byKey: map[sim.Key]*workload{}, byOwner: map[types.UID]*workload{},
		byPod: map[types.NamespacedName]*workload{}, read: p.began.event,
	}
	view := p.in.View
	for _, kind := range workloadKinds {
		for _, object := range view.List(kind, "") {
			c.ownerChanged(kube.Change{Kind: kind, New: object})
		}
		view.Watch(kind, c.ownerChanged)
	}
	for _, pod := range kube.Pods.List(view, "") {
		c.podChanged(kube.Change{New: pod})
	}
	view.Watch(kube.Pods.GroupKind, c.podChanged)
	p.in.Observe(c.requested)
	for _, w := range c.byKey { // any order
		c.recount(w)
		w.old, w.wholeAtStart, w.atStart, w.fewest = true, w.whole(), w.serving, min(w.serving, w.replicas)
		w.ailedAtStart = len(w.pods) > w.serving
		w.isDown, w.downSince = w.replicas > 0 && w.serving == 0, p.now()
	}
	c.started = true
	return c
}

// all returns the workloads in the order of their subjects.
func (c *census) all() []*workload {
	all := make([]*workload, 0, len(c.byKey))
	for _, w := range c.byKey { // any order
		all = append(all, w)
	}
	slices.SortFunc(all, func(a, b *workload) int {
		return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.key.Group, b.key.Group))
	})
	return all
}

// add begins a workload. One that is made again keeps its figures, and is not
// judged until it is up.
func (c *census) add(key sim.Key) *workload {
	w := &workload{key: key, subject: key.String(), pods: map[string]*corev1.Pod{}, shortSince: c.now()}
	if earlier := c.byKey[key]; earlier != nil {
		w.old, w.wholeAtStart, w.atStart = earlier.old, earlier.wholeAtStart, earlier.atStart
		w.fewest, w.down, w.waits = earlier.fewest, earlier.down, earlier.waits
	}
	c.byKey[key] = w
	return w
}

func (c *census) ownerChanged(change kube.Change) {
	object := change.Latest()
	if change.Kind == kube.ReplicaSets.GroupKind {
		if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == kube.Deployments.Kind {
			if lone := c.byOwner[object.GetUID()]; lone == nil || lone.key.Kind != kube.Deployments.Kind {
				c.adopted(object, lone, c.ownedBy(object.GetNamespace(), owner))
			}
			return
		}
	}
	w := c.byOwner[object.GetUID()]
	if w == nil {
		w = c.add(kube.KeyOf(object))
		c.byOwner[object.GetUID()] = w
	} else if w.key.Kind != change.Kind.Kind {
		return // an orphaned ReplicaSet, whose Deployment is gone
	}
	if change.Old == nil || change.Old.GetGeneration() != object.GetGeneration() && orchestratedOrAdmin(c.event(change.Event).Actor) {
		w.changed = change.Event
	}
	w.object = object
	w.retired = change.New == nil || object.GetDeletionTimestamp() != nil
	if c.started {
		c.recount(w)
	}
}

func orchestratedOrAdmin(actor string) bool { return actor == "admin" || orchestrates(actor) }

// adopted puts a ReplicaSet under its Deployment, with any pods that it had alone.
func (c *census) adopted(set kube.Object, lone, owner *workload) {
	c.byOwner[set.GetUID()] = owner
	if lone == nil {
		return
	}
	for name, pod := range lone.pods { // any order
		owner.pods[name] = pod
	}
	owner.serving += lone.serving
	lone.retired = true
	c.recount(lone)
	c.recount(owner)
}

// of returns a pod's workload, or nil for a mirror pod or one of a Job.
func (c *census) of(pod *corev1.Pod) *workload {
	if kube.MirrorPod(pod) {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return c.ownedBy(pod.Namespace, owner)
	}
	key := sim.Key{Kind: kube.Pods.Kind, Namespace: pod.Namespace, Name: pod.Name}
	w := c.byKey[key]
	if w == nil && !kube.PodFinished(pod) {
		w = c.add(key)
		w.replicas, w.guard = 1, pod.Labels["app"] == "guard"
	}
	return w
}

func (c *census) ownedBy(namespace string, owner *metav1.OwnerReference) *workload {
	w, known := c.byOwner[owner.UID]
	if !known {
		key := ownerKey(namespace, owner)
		if key.Group != batchv1.GroupName && key.Kind != kube.Nodes.Kind {
			if w = c.byKey[key]; w == nil || w.object != nil {
				w = c.add(key)
			}
		}
		c.byOwner[owner.UID] = w
	}
	return w
}

func ownerKey(namespace string, owner *metav1.OwnerReference) sim.Key {
	group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
	return sim.Key{Group: group, Kind: owner.Kind, Namespace: namespace, Name: owner.Name}
}

// subjectOf names the topmost workload of an object, or else the object.
func (c *census) subjectOf(object kube.Object) string {
	owner := metav1.GetControllerOfNoCopy(object)
	switch object.(type) {
	case *corev1.Pod, *batchv1.Job:
	default:
		if kind := kube.KindOf(object); kind != kube.ReplicaSets.GroupKind && kind != kube.ControllerRevisions.GroupKind {
			owner = nil
		}
	}
	if owner == nil {
		return kube.KeyOf(object).String()
	}
	if w := c.byOwner[owner.UID]; w != nil {
		return w.subject
	}
	if parent := c.get(ownerKey(object.GetNamespace(), owner)); parent != nil && kube.TemplateOf(parent) != nil {
		return c.subjectOf(parent)
	}
	return kube.KeyOf(object).String()
}

func present(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && !kube.PodFinished(pod)
}

func serving(pod *corev1.Pod) bool { return present(pod) && kube.PodReady(pod) }

func (c *census) podChanged(change kube.Change) {
	old, _ := change.Old.(*corev1.Pod)
	pod, _ := change.New.(*corev1.Pod)
	var from, to *workload
	if present(old) {
		from = c.of(old)
	}
	if present(pod) {
		to = c.of(pod)
	}
	if from != nil {
		if from != to {
			delete(from.pods, old.Name)
		}
		if serving(old) {
			from.serving--
		}
	}
	if to != nil {
		c.arrived(to, pod, from != to)
	}
	if !c.started {
		return
	}
	if !c.ended {
		for _, handle := range c.onPod {
			handle(old, pod)
		}
	}
	if from != nil {
		c.departed(from, to, old, pod, change.Event)
	}
	if to != nil && (from != to || serving(old) != serving(pod)) {
		c.recount(to)
	}
}

func (c *census) arrived(w *workload, pod *corev1.Pod, isNew bool) {
	w.pods[pod.Name] = pod
	if kube.PodReady(pod) {
		w.serving++
	}
	if isNew {
		c.byPod[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = w
		w.newestPod = c.now()
		w.retired = w.retired && w.object != nil
	}
}

// departed deals with what a change to a pod took from its workload.
func (c *census) departed(w, to *workload, old, pod *corev1.Pod, event sim.EventID) {
	left, lost := w != to, serving(old) && (w != to || !serving(pod))
	if !left && !lost {
		return
	}
	l := c.nodes.classify(old, pod, event)
	if left && w.object == nil && (l.how == deleted || to != nil || pod != nil && pod.Status.Phase == corev1.PodSucceeded) {
		// Nothing says how many there should be, so a deliberate end is a scale-down.
		w.replicas--
		w.retired = w.replicas <= 0
	}
	if namespace := kube.Namespaces.Get(c.in.View, "", old.Namespace); namespace != nil && namespace.DeletionTimestamp != nil {
		w.retired = true
	}
	if lost || w.bare() && len(w.losses) == 0 {
		w.losses = append(w.losses, l)
	}
	if lost && !c.ended && !w.retired {
		for _, handle := range c.onLoss {
			handle(w, l)
		}
	}
	if left {
		c.recount(w)
	}
}
