package cluster

import (
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	restclient "k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/upsim/upsim/cluster/internal/admission"
	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/internal/clients"
	"github.com/upsim/upsim/cluster/internal/rest"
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

	gateway   *clients.Gateway
	transport *rest.Transport
}

// Connect returns clients that act as the actor.
func (c *Cluster) Connect(actor *sim.Actor) *Connection {
	return c.connect(c.server.As(actor), false)
}

// ConnectShared is [Cluster.Connect] without the copies, which is faster. The actor
// must never change an object that it has sent or received.
func (c *Cluster) ConnectShared(actor *sim.Actor) *Connection {
	return c.connect(c.server.As(actor), true)
}

// ConnectAs is [Cluster.Connect] for an actor that has a ServiceAccount's token.
// RBAC then decides what [Connection.Transport] and [Connection.Client] may do.
func (c *Cluster) ConnectAs(actor *sim.Actor, namespace, account string) *Connection {
	session := c.server.As(actor)
	session.User = admission.ServiceAccount(namespace, account)
	return c.connect(session, false)
}

func (c *Cluster) connect(session apiserver.Session, shared bool) *Connection {
	gateway := &clients.Gateway{Session: session, View: c.viewOf(session.Actor), Shared: shared}
	return &Connection{
		Kubernetes: gateway.Kubernetes(), Dynamic: gateway.Dynamic(), Mapper: gateway.Mapper(),
		gateway: gateway, transport: rest.NewTransport(clients.Gateway{Session: session, View: c.View()}, gateway.View),
	}
}

// Client returns a controller-runtime client. A nil scheme means client-go's.
func (c *Connection) Client(scheme *runtime.Scheme) (client.Client, error) {
	config := &restclient.Config{
		Host: "http://simulated.invalid", QPS: -1, WarningHandler: restclient.NoWarnings{},
		ContentConfig: restclient.ContentConfig{ContentType: runtime.ContentTypeJSON},
	}
	return client.New(config, client.Options{
		Scheme: scheme, Mapper: c.Mapper, HTTPClient: &http.Client{Transport: rest.NewTransport(*c.gateway, c.View())},
		// The default logger prints a stack trace if the program has set none.
		Log: log.Log.WithSink(log.NullLogSink{}),
	})
}

// Transport answers the requests of any Kubernetes client as an API server does,
// whatever their host. Use it from one goroutine at a time, and only while the
// actor runs. Gets and lists never lag. A watch cannot wait for events, unless
// its client runs as a guest.
func (c *Connection) Transport() http.RoundTripper { return c.transport }

// View is the actor's cache, which [Cluster.StaleCache] can make lag. The
// clients read through it too.
func (c *Connection) View() kube.View { return c.gateway.View }

// Watch calls wake with the key of each object of that kind that changes, or of
// any kind if that is the zero value. It runs inside the write, so it must not
// use the clients or wait: notify a [sim.Signal], or set a timer.
func (c *Connection) Watch(kind schema.GroupKind, wake func(sim.Key)) {
	c.View().Watch(kind, func(change kube.Change) { wake(kube.KeyOf(change.Latest())) })
}
