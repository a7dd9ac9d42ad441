package clients

import (
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/testing"

	"github.com/upsim/upsim/cluster/internal/objects"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/convert"
)

// actionsKept is how many calls the fake records before it is told to forget them.
const actionsKept = 64

// clientset is a bare fake, which has no tracker, with one reactor.
type clientset struct {
	fake.Clientset
	gateway *Gateway
	calls   int
}

// Kubernetes returns the typed client.
func (g *Gateway) Kubernetes() kubernetes.Interface {
	c := &clientset{gateway: g}
	c.AddReactor("*", "*", func(action testing.Action) (bool, runtime.Object, error) {
		// The fake holds its lock during a reaction, so it must forget afterwards.
		if c.calls++; c.calls%actionsKept == 0 {
			g.Session.Actor.After(0, c.ClearActions)
		}
		object, err := c.react(action)
		return true, object, err
	})
	c.AddWatchReactor("*", func(testing.Action) (bool, watch.Interface, error) { return true, nil, errWatch })
	if g.Shared {
		return share(c)
	}
	return c
}

// Discovery lists the kinds that are served when it is called.
func (c *clientset) Discovery() discovery.DiscoveryInterfaces {
	running := c.gateway.Session.Kubernetes()
	return &fakediscovery.FakeDiscovery{
		Fake:               &testing.Fake{Resources: c.gateway.resourceLists()},
		FakedServerVersion: &version.Info{Major: "1", Minor: strconv.Itoa(int(running.Release)), GitVersion: running.Full},
	}
}

// react is given the fake's own copy of the action.
func (c *clientset) react(action testing.Action) (runtime.Object, error) {
	request := Call{Verb: kube.Verb(action.GetVerb()), Namespace: action.GetNamespace(), Subresource: action.GetSubresource()}
	switch action := action.(type) {
	case testing.ListActionImpl:
		return c.list(action)
	case testing.DeleteCollectionActionImpl:
		return nil, c.gateway.deleteAll(action.Resource, request.Namespace, action.DeleteOptions, action.ListOptions)
	case testing.GetActionImpl:
		request.Name = action.Name
	case testing.CreateActionImpl:
		request.Name, request.Body, request.Options = action.Name, action.Object, writeOptions(action.CreateOptions.DryRun, action.CreateOptions.FieldManager, "")
	case testing.UpdateActionImpl:
		request.Body, request.Options = action.Object, writeOptions(action.UpdateOptions.DryRun, action.UpdateOptions.FieldManager, "")
	case testing.PatchActionImpl:
		request.Name, request.Patch, request.PatchType, request.Options = action.Name, action.Patch, action.PatchType, action.PatchOptions
	case testing.DeleteActionImpl:
		request.Name, request.DeleteOptions = action.Name, action.DeleteOptions
	}
	object, err := c.gateway.do(action.GetResource(), request)
	if err != nil || request.Verb == kube.Delete || request.Subresource == "eviction" || request.Subresource == "binding" {
		return nil, err
	}
	return c.gateway.typedCopy(action.GetResource().GroupVersion(), object)
}

func (c *clientset) list(action testing.ListActionImpl) (runtime.Object, error) {
	kind, found, err := c.gateway.list(action.Resource, action.Namespace, action.ListOptions)
	if err != nil {
		return nil, err
	}
	items := make([]runtime.Object, len(found))
	for i, object := range found {
		if items[i], err = c.gateway.typedCopy(kind.GroupVersion(), object); err != nil {
			return nil, err
		}
	}
	list, err := scheme.Scheme.New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	return list, meta.SetList(list, items)
}

func (g *Gateway) typedCopy(version schema.GroupVersion, object kube.Object) (runtime.Object, error) {
	content := objects.Content(object)
	if content == nil && g.Shared {
		return object, nil
	} else if content == nil {
		return object.DeepCopyObject(), nil
	}
	typed, err := scheme.Scheme.New(version.WithKind(kube.KindOf(object).Kind))
	if err != nil {
		return nil, err
	}
	return typed, convert.Into(content, typed)
}
