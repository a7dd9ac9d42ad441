package clients

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/direct"
	"github.com/upsim/upsim/sim"
)

func (g *Gateway) copyOf(object kube.Object) kube.Object {
	if g.Shared {
		return object
	}
	return objects.Deep(object)
}

// sharedClientset takes the calls that merges and drains make most past client-go's fake, which copies each body twice.
type sharedClientset struct {
	*clientset
	core *sharedCore
}

func share(c *clientset) sharedClientset {
	return sharedClientset{c, &sharedCore{c.CoreV1(), c.gateway, &sharedNodes{c.CoreV1().Nodes(), c.gateway}, map[string]*sharedPods{}}}
}

// Get implements [direct.Client].
func (c sharedClientset) Get(key sim.Key) (runtime.Object, error) {
	return c.call(key, Call{Verb: Get, Name: key.Name})
}

// Create implements [direct.Client].
func (c sharedClientset) Create(key sim.Key, object runtime.Object) (runtime.Object, error) {
	return c.call(key, Call{Verb: kube.Create, Body: object})
}

// Update implements [direct.Client].
func (c sharedClientset) Update(key sim.Key, object runtime.Object) (runtime.Object, error) {
	return c.call(key, Call{Verb: kube.Update, Body: object})
}

func (c sharedClientset) call(key sim.Key, call Call) (runtime.Object, error) {
	kind, err := c.gateway.Session.Kinds().ByKind(schema.GroupVersionKind{Group: key.Group, Kind: key.Kind})
	if err != nil {
		return nil, err
	}
	call.Namespace = key.Namespace
	return c.gateway.Do(kind, call)
}

var _ direct.Client = sharedClientset{}

type sharedCore struct {
	coreclient.CoreV1Interface
	gateway *Gateway
	nodes   *sharedNodes
	pods    map[string]*sharedPods
}

type sharedPods struct {
	coreclient.PodInterface
	gateway   *Gateway
	namespace string
}

type sharedNodes struct {
	coreclient.NodeInterface
	gateway *Gateway
}

var (
	podsResource  = corev1.SchemeGroupVersion.WithResource("pods")
	nodesResource = corev1.SchemeGroupVersion.WithResource("nodes")
)

func (c sharedClientset) CoreV1() coreclient.CoreV1Interface { return c.core }

func (c sharedCore) Pods(namespace string) coreclient.PodInterface {
	if c.pods[namespace] == nil {
		c.pods[namespace] = &sharedPods{c.CoreV1Interface.Pods(namespace), c.gateway, namespace}
	}
	return c.pods[namespace]
}

func (c sharedCore) Nodes() coreclient.NodeInterface { return c.nodes }

func typed[T kube.Object](object kube.Object, err error) (T, error) {
	result, _ := object.(T)
	return result, err
}

func (p sharedPods) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Pod, error) {
	return typed[*corev1.Pod](p.gateway.do(podsResource, Call{Verb: Get, Namespace: p.namespace, Name: name}))
}

func (p sharedPods) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	_, found, err := p.gateway.list(podsResource, p.namespace, options)
	list := &corev1.PodList{Items: make([]corev1.Pod, len(found))}
	for i, pod := range found {
		list.Items[i] = *pod.(*corev1.Pod)
	}
	return list, err
}

func (p sharedPods) EvictV1(_ context.Context, eviction *policyv1.Eviction) error {
	_, err := p.gateway.do(podsResource, Call{Verb: kube.Create, Namespace: p.namespace, Name: eviction.Name, Subresource: "eviction", Body: eviction})
	return err
}

func (n sharedNodes) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Node, error) {
	return typed[*corev1.Node](n.gateway.do(nodesResource, Call{Verb: Get, Name: name}))
}

func (n sharedNodes) Update(_ context.Context, node *corev1.Node, options metav1.UpdateOptions) (*corev1.Node, error) {
	return typed[*corev1.Node](n.gateway.do(nodesResource, Call{
		Verb: kube.Update, Body: node, Options: writeOptions(options.DryRun, options.FieldManager, options.FieldValidation),
	}))
}
