package controllers_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

func TestControllers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Controllers")
}

const shop = "shop"

// world is a running cluster with the namespace shop.
type world struct {
	Gomega
	*cluster.Cluster
	kernel *sim.Kernel
	// next is the time that the clock was last asked to move to.
	next []time.Duration
}

func newWorld(nodes int) *world { return seededWorld(Default, 1, nodes) }

func seededWorld(g Gomega, seed uint64, nodes int) *world {
	w := &world{Gomega: g}
	w.kernel = sim.New(sim.Options{Seed: seed, Pace: func(next time.Duration) time.Duration {
		w.next = append(w.next, next)
		return next
	}})
	var err error
	w.Cluster, err = cluster.New(w.kernel, cluster.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	for i := range nodes {
		g.Expect(w.AddNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("node-", i)}})).To(Succeed())
	}
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: shop}})
	return w
}

func (w *world) run(duration time.Duration) {
	w.ExpectWithOffset(1, w.kernel.Run(duration)).To(Succeed())
}

// settle runs until all is done, and checks that nothing is written or even
// wakes up for the two hours after.
func (w *world) settle() {
	w.ExpectWithOffset(1, w.kernel.Run(2*time.Hour)).To(Succeed())
	mark := w.mark()
	w.next = nil
	w.ExpectWithOffset(1, w.kernel.Run(2*time.Hour)).To(Succeed())
	w.ExpectWithOffset(1, w.since(mark, "", "")).To(BeEmpty())
	w.ExpectWithOffset(1, w.next).To(HaveLen(1), "timers fire in an idle cluster")
}

func (w *world) mark() int { return w.kernel.Trace().Len() }

// since returns the later events of a verb and kind. Empty means any.
func (w *world) since(mark int, verb, kind string) (events []sim.Event) {
	for id := mark + 1; id <= w.kernel.Trace().Len(); id++ {
		if event := w.kernel.Trace().Event(sim.EventID(id)); (verb == "" || event.Verb == verb) && (kind == "" || event.Key.Kind == kind) {
			events = append(events, event)
		}
	}
	return events
}

// touched names, in order, the pods that a controller has created or deleted.
func (w *world) touched(mark int, verb string) (names []string) {
	for _, event := range w.since(mark, verb, "Pod") {
		if event.Actor != "kubelet" && event.Code < 300 {
			names = append(names, event.Key.Name)
		}
	}
	return names
}

func (w *world) send(verb kube.Verb, object kube.Object) kube.Object {
	kinds, _, err := scheme.Scheme.ObjectKinds(object)
	w.Expect(err).NotTo(HaveOccurred())
	object.GetObjectKind().SetGroupVersionKind(kinds[0])
	stored, err := w.Write(kube.Request{Verb: verb, Object: object})
	w.ExpectWithOffset(2, err).NotTo(HaveOccurred())
	return stored
}

func (w *world) create(object kube.Object) kube.Object { return w.send(kube.Create, object) }

func edit[T kube.Object](w *world, kind kube.Typed[T], namespace, name string, change func(T)) {
	next := kind.Get(w.View(), namespace, name).DeepCopyObject().(T)
	change(next)
	w.send(kube.Update, next)
}

func (w *world) remove(object kube.Object, policy metav1.DeletionPropagation) {
	_, err := w.Write(kube.Request{
		Verb: kube.Delete, Kind: kube.KindOf(object), Namespace: object.GetNamespace(), Name: object.GetName(),
		DeleteOptions: metav1.DeleteOptions{PropagationPolicy: &policy},
	})
	w.ExpectWithOffset(1, err).NotTo(HaveOccurred())
}

func (w *world) evict(pod *corev1.Pod) error {
	_, err := w.Write(kube.Request{Verb: kube.Evict, Kind: kube.Pods.GroupKind, Namespace: pod.Namespace, Name: pod.Name})
	return err
}

func (w *world) pods(app string) []*corev1.Pod {
	return kube.Pods.Select(w.View(), shop, selector(app))
}

func (w *world) count(app string, counts func(*corev1.Pod) bool) int {
	return len(slices.DeleteFunc(w.pods(app), func(pod *corev1.Pod) bool { return !counts(pod) }))
}

func (w *world) images(app string) (images []string) {
	for _, pod := range w.pods(app) {
		images = append(images, pod.Spec.Containers[0].Image)
	}
	return images
}

// extremes are the fewest serving pods at any moment, and the most active ones
// for longer than controllers take to react.
type extremes struct{ fewest, most int }

func (w *world) follow(app string) *extremes {
	seen, sampler := &extremes{fewest: w.count(app, kube.PodServing)}, w.kernel.NewActor("sampler")
	kube.Pods.Watch(w.View(), func(_, _ *corev1.Pod) {
		seen.fewest = min(seen.fewest, w.count(app, kube.PodServing))
		sampler.After(50*time.Millisecond, func() { seen.most = max(seen.most, w.count(app, control.PodActive)) })
	})
	return seen
}

func (w *world) breakImage(image string, effect cluster.PodEffect) (heal func()) {
	return w.InjectPodFault(cluster.PodFault{Effect: effect, Matches: func(pod *corev1.Pod) bool { return pod.Spec.Containers[0].Image == image }})
}

func setImage[T kube.Object](w *world, kind kube.Typed[T], name, image string) {
	edit(w, kind, shop, name, func(workload T) { kube.TemplateOf(workload).Spec.Containers[0].Image = image })
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: shop, Name: name} }

func selector(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func template(app string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "v1"}}},
	}
}

func barePod(name, app string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: template(app).Spec}
	pod.Labels = template(app).Labels
	return pod
}

func limit(text string) *intstr.IntOrString { return new(intstr.Parse(text)) }

func deployment(name string, replicas int32, maxSurge, maxUnavailable string) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: named(name), Spec: appsv1.DeploymentSpec{
		Replicas: &replicas, Selector: selector(name), Template: template(name),
		Strategy: appsv1.DeploymentStrategy{RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: limit(maxSurge), MaxUnavailable: limit(maxUnavailable)}},
	}}
}

func statefulSet(name string, replicas int32, policy appsv1.PodManagementPolicyType) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: named(name), Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, Selector: selector(name), Template: template(name), ServiceName: name, PodManagementPolicy: policy,
	}}
}

func daemonSet(name, maxSurge, maxUnavailable string) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: named(name), Spec: appsv1.DaemonSetSpec{
		Selector: selector(name), Template: template(name),
		UpdateStrategy: appsv1.DaemonSetUpdateStrategy{RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: limit(maxSurge), MaxUnavailable: limit(maxUnavailable)}},
	}}
}

func budget(app string, minAvailable, maxUnavailable *intstr.IntOrString) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: named(app), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector(app), MinAvailable: minAvailable, MaxUnavailable: maxUnavailable,
	}}
}

func service(app string, target string) *corev1.Service {
	return &corev1.Service{ObjectMeta: named(app), Spec: corev1.ServiceSpec{
		Selector: selector(app).MatchLabels, Ports: []corev1.ServicePort{{Name: "web", Port: 80, TargetPort: intstr.Parse(target)}},
	}}
}

func times(count int, image string) []string { return slices.Repeat([]string{image}, count) }
