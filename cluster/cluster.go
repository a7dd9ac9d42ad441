package cluster

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/internal/memory"
	"github.com/upsim/upsim/cluster/internal/store"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/internal/seams"
	"github.com/upsim/upsim/sim"
)

// Options configures a cluster. The zero value works.
type Options struct {
	// Backend decides each write. Nil means in memory.
	Backend Backend
	Timings Timings
	// Seams is how the scenarios package puts known bugs back.
	Seams seams.Cluster
	// APIOnly starts no scheduler, controller or kubelet.
	APIOnly bool
	// NoWebhooks admits what a webhook without a ready pod would refuse.
	NoWebhooks bool
	// NoOutsideClients saves the memory that notes for field managers and past changes
	// take. A request that names a manager then ends the run, and no watch can resume.
	NoOutsideClients bool
	// Kubernetes is the version that the cluster runs, such as 1.24 or v1.24.3. It
	// decides which API versions [Connection.Transport] serves. The default is
	// the newest that is modelled.
	Kubernetes string
}

// Cluster is one simulated cluster. Use it only on its kernel's thread.
type Cluster struct {
	kernel     *sim.Kernel
	options    Options
	store      *store.Store
	server     *apiserver.Server
	caches     caches
	components components
	machines   machines
}

// New returns a cluster that has the namespaces default, kube-system,
// kube-public and kube-node-lease and the two system priority classes, but no
// nodes and no StorageClass. Call [Cluster.Close] when done.
func New(kernel *sim.Kernel, options Options) (*Cluster, error) {
	if options.Backend == nil {
		options.Backend = memory.Backend{}
	}
	options.Timings = withDefaults(options.Timings)
	c := &Cluster{kernel: kernel, options: options, store: store.New(kernel)}
	version, err := kinds.ParseModelled(options.Kubernetes)
	if err != nil {
		return nil, err
	}
	if c.server, err = apiserver.New(kernel, c.store, options.Backend); err != nil {
		return nil, fmt.Errorf("start the %s back end: %w", options.Backend.Name(), err)
	}
	c.server.SetKubernetes(version)
	if options.NoOutsideClients {
		c.server.KeepNoPast()
	}
	if !options.NoWebhooks {
		c.server.EnforceWebhooks()
	}
	if err := c.server.Bootstrap(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if !options.APIOnly {
		c.startMachines()
		c.startComponents()
	}
	return c, nil
}

// Close stops the back end. The objects can still be read.
func (c *Cluster) Close() error { return c.server.Close() }

// Err reports that the back end itself failed, as when a real server dies.
// The kernel is then halted, and the run says nothing about what it tested.
func (c *Cluster) Err() error { return c.server.Err() }

// Kubernetes is the version that the cluster runs, such as v1.34.0.
func (c *Cluster) Kubernetes() string { return c.server.Kubernetes().Full }

// SetKubernetes takes the control plane to another version. Stored objects stay,
// and can be had in the API versions that it serves.
func (c *Cluster) SetKubernetes(version string) error {
	parsed, err := kinds.ParseModelled(version)
	if err == nil {
		c.server.SetKubernetes(parsed)
	}
	return err
}

// View reads the true state of the cluster. It never lags.
func (c *Cluster) View() kube.View { return c.server.View() }

// Observe calls observe after every write request, also one that was refused
// or changed nothing. The store is up to date by then. It must not write or wait.
func (c *Cluster) Observe(observe func(kube.Exchange)) { c.server.Observe(observe) }

// MutatePods has every new pod pass through mutate before it is validated, as it
// would through a mutating webhook. mutate returns the pod or a changed copy, and
// must not write or wait.
func (c *Cluster) MutatePods(mutate func(*corev1.Pod) *corev1.Pod) { c.server.MutatePods(mutate) }

// ReviewEvictions has review see each eviction before the budgets do, as a webhook
// would. Its error is the refusal. It must not write or wait.
func (c *Cluster) ReviewEvictions(review func(*corev1.Pod) error) { c.server.ReviewEvictions(review) }

// Write sends a request as the running actor, and returns the stored object.
// The kind, namespace and name default to those of the request's object, which
// may be unstructured whatever its kind. The cluster keeps parts of that
// object, so the caller must not change it afterwards.
func (c *Cluster) Write(request kube.Request) (kube.Object, error) {
	return c.server.As(c.kernel.Running()).Write(request)
}

// newEnv starts a new life of a component.
func (c *Cluster) newEnv(actor *sim.Actor) *control.Env {
	session := c.server.As(actor)
	session.Agent, session.HandsOver = programOf(actor.Name()), true
	return &control.Env{
		Actor: actor, View: c.viewOf(actor), API: session,
		Timings: c.options.Timings, Seams: c.options.Seams,
	}
}

// programOf names the real program that does a component's work, as managed fields do.
func programOf(component string) string {
	switch component {
	case "kubelet":
		return component
	case "scheduler":
		return "kube-scheduler"
	}
	return "kube-controller-manager"
}
