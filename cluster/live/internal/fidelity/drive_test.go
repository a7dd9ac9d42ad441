package fidelity

import (
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/kube"
)

// The outcomes of a specimen.
const (
	completed    = "completed"
	drainHangs   = "a drain hangs"
	rolloutHangs = "a rollout hangs"
)

// history is what came of a specimen.
type history struct {
	steps   []step
	outcome string
}

type step struct {
	name string
	observation
}

// driver does the same to a cluster in memory as to a real one.
type driver struct {
	client   client.Client
	recorder *recorder
	// rest returns what look sees once the cluster is at rest, and whether to go on.
	rest func(index int, look func() observation) (observation, bool)

	history
	stopped bool
}

func (d *driver) create(object kube.Object) {
	Expect(d.client.Create(context.Background(), object.DeepCopyObject().(client.Object))).To(Succeed())
}

func (d *driver) patch(object kube.Object, patch string) {
	Expect(d.client.Patch(context.Background(), object.DeepCopyObject().(client.Object), client.RawPatch(types.StrategicMergePatchType, []byte(patch)))).To(Succeed())
}

func (d *driver) addStorageClass() { d.create(newStorageClass()) }

func newStorageClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: storageClass}, Provisioner: "disk.example.com", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}
}

func (d *driver) run(s *specimen) history {
	d.history, d.stopped = history{outcome: completed}, false
	d.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}})
	for _, node := range s.nodes {
		node = node.DeepCopy()
		node.Spec.Unschedulable = node.Name == s.late
		d.create(node)
	}
	for i, w := range s.workloads {
		for _, object := range w.objects {
			d.create(object)
		}
		d.settle(fmt.Sprint("install w", i), nil)
	}
	if s.late != "" {
		d.cordon([]string{s.late}, false)
	}
	phases := []func(*specimen){d.drainAll, d.rollOut}
	if s.rollOutFirst {
		slices.Reverse(phases)
	}
	for _, phase := range phases {
		phase(s)
	}
	return d.history
}

// settle records the state at rest. A pod's verdict may be from before that, so
// each unschedulable pod is then deleted, and it is its successor's that counts.
func (d *driver) settle(name string, evicting []*corev1.Pod) (refused bool) {
	look := func(withVerdicts bool) func() observation {
		return func() observation {
			refusals := d.evict(evicting)
			objects, _ := d.recorder.now()
			refused = len(refusals) > 0
			return observe(objects, refusals, withVerdicts)
		}
	}
	d.step(name, look(false))
	if waiting := d.recorder.pods(func(pod *corev1.Pod) bool { return verdictOn(pod) != "" }); len(waiting) > 0 && !d.stopped {
		for _, pod := range waiting {
			Expect(client.IgnoreNotFound(d.client.Delete(context.Background(), pod.DeepCopy()))).To(Succeed())
		}
		d.step(name+", and schedule afresh", look(true))
	}
	return refused
}

func (d *driver) step(name string, look func() observation) {
	if !d.stopped {
		seen, goOn := d.rest(len(d.steps), look)
		d.steps, d.stopped = append(d.steps, step{name, seen}), !goOn
	}
}

// evict asks for those of the pods that are still there, and returns the refusals.
func (d *driver) evict(pods []*corev1.Pod) (refusals []string) {
	for _, pod := range d.recorder.pods(func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && slices.ContainsFunc(pods, func(listed *corev1.Pod) bool { return listed.UID == pod.UID })
	}) {
		eviction := &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}}}
		if err := d.client.SubResource("eviction").Create(context.Background(), pod.DeepCopy(), eviction); err != nil && !apierrors.IsNotFound(err) {
			status := apiserver.StatusOf(err)
			if status.Details != nil && len(status.Details.Causes) > 0 {
				status.Message = status.Details.Causes[0].Message
			}
			refusals = append(refusals, fmt.Sprintf("Eviction of %s: %d %s", pod.Labels["app"], status.Code, status.Message))
		}
	}
	return refusals
}

func (d *driver) cordon(nodes []string, on bool) {
	for _, name := range nodes {
		d.patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, on))
	}
	d.settle(fmt.Sprintf("set unschedulable=%t on %s", on, strings.Join(nodes, " and ")), nil)
}

func (d *driver) drainAll(s *specimen) {
	for _, nodes := range s.drains {
		d.cordon(nodes, true)
		pods := d.recorder.pods(func(pod *corev1.Pod) bool {
			return slices.Contains(nodes, pod.Spec.NodeName) && metav1.GetControllerOf(pod).Kind != kube.DaemonSets.Kind
		})
		if d.settle("drain "+strings.Join(nodes, " and "), pods) {
			d.hang(drainHangs)
			return
		}
		d.cordon(nodes, false)
	}
}

func (d *driver) rollOut(s *specimen) {
	for i, w := range s.workloads {
		if w.rollout == "" {
			continue
		}
		d.patch(w.objects[len(w.objects)-1], w.rollout)
		d.settle(fmt.Sprint("roll out w", i), nil)
		if len(d.recorder.pods(func(pod *corev1.Pod) bool { return pod.Labels["app"] == fmt.Sprint("w", i) && !kube.PodServing(pod) })) > 0 {
			d.hang(rolloutHangs)
		}
	}
}

func (d *driver) hang(outcome string) {
	if d.outcome == completed {
		d.outcome = outcome
	}
}
