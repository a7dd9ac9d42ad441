package cluster

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upsim/upsim/cluster/internal/clients"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// Connection is one actor's standard clients. They return copies, take no
// virtual time, and are refused once the actor is killed. Their Watch methods
// need goroutines and return an error: use [Connection.Watch].
type Connection struct {
	Kubernetes kubernetes.Interface
	// Dynamic does not copy the openAPIV3Schema of a CustomResourceDefinition,
	// which is most of a release's bytes. Replace a schema; never change one
	// that was sent or received.
	Dynamic dynamic.Interface
	// Mapper knows the built-in kinds, and follows the cluster's definitions.
	Mapper meta.RESTMapper

	gateway *clients.Gateway
}

// Connect returns clients that act as the actor.
func (c *Cluster) Connect(actor *sim.Actor) *Connection {
	gateway := &clients.Gateway{Session: c.server.As(actor), View: c.viewOf(actor)}
	return &Connection{
		Kubernetes: gateway.Kubernetes(), Dynamic: gateway.Dynamic(), Mapper: gateway.Mapper(),
		gateway: gateway,
	}
}

// Client returns a controller-runtime client. A nil scheme means client-go's.
func (c *Connection) Client(scheme *runtime.Scheme) (client.Client, error) {
	return c.gateway.Client(scheme)
}

// View is the actor's cache, which [Cluster.StaleCache] can make lag. The
// clients read through it too.
func (c *Connection) View() kube.View { return c.gateway.View }

// Watch calls wake with the key of each object of that kind that changes, or of
// any kind if that is the zero value. It runs inside the write, so it must not
// use the clients or wait: notify a [sim.Signal], or set a timer.
func (c *Connection) Watch(kind schema.GroupKind, wake func(sim.Key)) {
	c.View().Watch(kind, func(change kube.Change) { wake(kube.KeyOf(change.Latest())) })
}
