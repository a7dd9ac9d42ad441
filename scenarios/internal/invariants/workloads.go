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
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/sim"
)

// WorkloadKinds are the kinds that keep pods running, owners first.
var WorkloadKinds = []schema.GroupKind{
	kube.Deployments.GroupKind, kube.StatefulSets.GroupKind, kube.DaemonSets.GroupKind, kube.ReplicaSets.GroupKind,
}

// PodMakingKinds are the other kinds that have a pod spec.
var PodMakingKinds = []schema.GroupKind{kube.CronJobs.GroupKind, kube.Jobs.GroupKind, kube.Pods.GroupKind}

// Workloads counts each workload's serving pods, at a constant cost for each change.
type Workloads struct {
	*Monitor
	ByKey map[sim.Key]*Workload
	// byOwner has the workload of each owner of pods. It is nil for a Job.
	byOwner map[types.UID]*Workload
	// byPod has the workload of every pod that there has been.
	byPod map[types.NamespacedName]*Workload
	// read is how far the trace has been read for troubles.
	read    sim.EventID
	started bool

	// OnPod is told of each change to a pod, before onLoss and onCount are.
	OnPod   []func(old, updated *corev1.Pod)
	OnLoss  []func(*Workload, Loss)
	OnCount []func(*Workload)
}

func newWorkloads(mon *Monitor) *Workloads {
	ws := &Workloads{
		Monitor: mon, ByKey: map[sim.Key]*Workload{}, byOwner: map[types.UID]*Workload{},
		byPod: map[types.NamespacedName]*Workload{}, read: mon.Began.Event,
	}
	view := mon.View
	for _, kind := range WorkloadKinds {
		for _, object := range view.List(kind, "") {
			ws.ownerChanged(kube.Change{Kind: kind, New: object})
		}
		view.Watch(kind, ws.ownerChanged)
	}
	for _, pod := range kube.Pods.List(view, "") {
		ws.podChanged(kube.Change{New: pod})
	}
	view.Watch(kube.Pods.GroupKind, ws.podChanged)
	mon.Observe(ws.requested)
	for _, w := range ws.ByKey { // any order
		ws.recount(w)
		w.Old, w.WholeAtStart, w.AtStart, w.fewest = true, w.Whole(), w.Serving, min(w.Serving, w.Replicas)
		w.UnreadyAtStart = len(w.Pods) > w.Serving
		w.isDown, w.downSince = w.Replicas > 0 && w.Serving == 0, mon.Now()
	}
	ws.started = true
	return ws
}

// All returns the workloads in the order of their subjects.
func (ws *Workloads) All() []*Workload {
	all := make([]*Workload, 0, len(ws.ByKey))
	for _, w := range ws.ByKey { // any order
		all = append(all, w)
	}
	slices.SortFunc(all, func(a, b *Workload) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Key.Group, b.Key.Group))
	})
	return all
}

// add begins a workload. One that is made again keeps its figures, and is not
// judged until it is up.
func (ws *Workloads) add(key sim.Key) *Workload {
	w := &Workload{Key: key, Subject: key.String(), Pods: map[string]*corev1.Pod{}, ShortSince: ws.Now()}
	if earlier := ws.ByKey[key]; earlier != nil {
		w.Old, w.WholeAtStart, w.AtStart = earlier.Old, earlier.WholeAtStart, earlier.AtStart
		w.fewest, w.down, w.waits = earlier.fewest, earlier.down, earlier.waits
	}
	ws.ByKey[key] = w
	return w
}

func (ws *Workloads) ownerChanged(change kube.Change) {
	object := change.Latest()
	if change.Kind == kube.ReplicaSets.GroupKind {
		if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == kube.Deployments.Kind {
			if lone := ws.byOwner[object.GetUID()]; lone == nil || lone.Key.Kind != kube.Deployments.Kind {
				ws.adopted(object, lone, ws.ownedBy(object.GetNamespace(), owner))
			}
			return
		}
	}
	w := ws.byOwner[object.GetUID()]
	if w == nil {
		w = ws.add(kube.KeyOf(object))
		ws.byOwner[object.GetUID()] = w
	} else if w.Key.Kind != change.Kind.Kind {
		return // an orphaned ReplicaSet, whose Deployment is gone
	}
	if change.Old == nil || change.Old.GetGeneration() != object.GetGeneration() && ws.byUpdaterOrAdmin(ws.Event(change.Event)) {
		w.Changed = change.Event
	}
	w.Object = object
	w.Retired = change.New == nil || object.GetDeletionTimestamp() != nil
	if ws.started {
		ws.recount(w)
	}
}

func (mon *Monitor) byUpdaterOrAdmin(event sim.Event) bool {
	return mon.ByUpdater(event) || mon.Kernel.RoleOf(event.Actor) == role.Admin
}

// adopted puts a ReplicaSet under its Deployment, with any pods that it had alone.
func (ws *Workloads) adopted(set kube.Object, lone, owner *Workload) {
	ws.byOwner[set.GetUID()] = owner
	if lone == nil {
		return
	}
	for name, pod := range lone.Pods { // any order
		owner.Pods[name] = pod
	}
	owner.Serving += lone.Serving
	lone.Retired = true
	ws.recount(lone)
	ws.recount(owner)
}

// Of returns a pod's workload, or nil for a mirror pod or one of a Job.
func (ws *Workloads) Of(pod *corev1.Pod) *Workload {
	if kube.MirrorPod(pod) {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return ws.ownedBy(pod.Namespace, owner)
	}
	key := sim.Key{Kind: kube.Pods.Kind, Namespace: pod.Namespace, Name: pod.Name}
	w := ws.ByKey[key]
	if w == nil && !kube.PodFinished(pod) {
		w = ws.add(key)
		w.Replicas, w.Guard = 1, pod.Labels["app"] == "guard"
	}
	return w
}

func (ws *Workloads) ownedBy(namespace string, owner *metav1.OwnerReference) *Workload {
	w, known := ws.byOwner[owner.UID]
	if !known {
		key := ownerKey(namespace, owner)
		if key.Group != batchv1.GroupName && key.Kind != kube.Nodes.Kind {
			if w = ws.ByKey[key]; w == nil || w.Object != nil {
				w = ws.add(key)
			}
		}
		ws.byOwner[owner.UID] = w
	}
	return w
}

func ownerKey(namespace string, owner *metav1.OwnerReference) sim.Key {
	group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
	return sim.Key{Group: group, Kind: owner.Kind, Namespace: namespace, Name: owner.Name}
}

// SubjectOf names the topmost workload of an object, or else the object.
func (ws *Workloads) SubjectOf(object kube.Object) string {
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
	if w := ws.byOwner[owner.UID]; w != nil {
		return w.Subject
	}
	if parent := ws.Get(ownerKey(object.GetNamespace(), owner)); parent != nil && kube.TemplateOf(parent) != nil {
		return ws.SubjectOf(parent)
	}
	return kube.KeyOf(object).String()
}

func Present(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && !kube.PodFinished(pod)
}

func Serving(pod *corev1.Pod) bool { return Present(pod) && kube.PodReady(pod) }

func (ws *Workloads) podChanged(change kube.Change) {
	old, _ := change.Old.(*corev1.Pod)
	pod, _ := change.New.(*corev1.Pod)
	var from, to *Workload
	if Present(old) {
		from = ws.Of(old)
	}
	if Present(pod) {
		to = ws.Of(pod)
	}
	if from != nil {
		if from != to {
			delete(from.Pods, old.Name)
		}
		if Serving(old) {
			from.Serving--
		}
	}
	if to != nil {
		ws.arrived(to, pod, from != to)
	}
	if !ws.started {
		return
	}
	if !ws.ended {
		for _, handle := range ws.OnPod {
			handle(old, pod)
		}
	}
	if from != nil {
		ws.departed(from, to, old, pod, change.Event)
	}
	if to != nil && (from != to || Serving(old) != Serving(pod)) {
		ws.recount(to)
	}
}

func (ws *Workloads) arrived(w *Workload, pod *corev1.Pod, isNew bool) {
	w.Pods[pod.Name] = pod
	if kube.PodReady(pod) {
		w.Serving++
	}
	if isNew {
		ws.byPod[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = w
		w.NewestPod = ws.Now()
		w.Retired = w.Retired && w.Object != nil
	}
}

// departed deals with what a change to a pod took from its workload.
func (ws *Workloads) departed(w, to *Workload, old, pod *corev1.Pod, event sim.EventID) {
	left, lost := w != to, Serving(old) && (w != to || !Serving(pod))
	if !left && !lost {
		return
	}
	l := ws.Nodes.classify(old, pod, event)
	if left && w.Object == nil && (l.How == Deleted || to != nil || pod != nil && pod.Status.Phase == corev1.PodSucceeded) {
		// Nothing says how many there should be, so a deliberate end is a scale-down.
		w.Replicas--
		w.Retired = w.Replicas <= 0
	}
	if namespace := kube.Namespaces.Get(ws.View, "", old.Namespace); namespace != nil && namespace.DeletionTimestamp != nil {
		w.Retired = true
	}
	if lost || w.Bare() && len(w.Losses) == 0 {
		w.Losses = append(w.Losses, l)
	}
	if lost && !ws.ended && !w.Retired {
		for _, handle := range ws.OnLoss {
			handle(w, l)
		}
	}
	if left {
		ws.recount(w)
	}
}
