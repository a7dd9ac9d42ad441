// Package toolclient gives Helm and kubectl their clients, over a transport in process.
package toolclient

import (
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/upsim/upsim/internal/manifest"
	"github.com/upsim/upsim/sim"
)

// Getter is what those programs otherwise make from a kubeconfig. It reads no file, and dials nothing.
type Getter struct {
	config    rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
	mapper    *restmapper.DeferredDiscoveryRESTMapper
}

// New returns the clients of one command.
func New(transport http.RoundTripper, program, namespace string) (*Getter, error) {
	g := &Getter{namespace: namespace, config: rest.Config{
		Host: "http://simulated.invalid", Transport: transport, UserAgent: program, QPS: -1, WarningHandler: rest.NoWarnings{},
	}}
	direct, err := discovery.NewDiscoveryClientForConfig(&g.config)
	if err != nil {
		return nil, err
	}
	// Its default timeout would run on the wall clock.
	direct.RESTClient().(*rest.RESTClient).Client.Timeout = 0
	g.discovery = memory.NewMemCacheClient(direct)
	g.mapper = restmapper.NewDeferredDiscoveryRESTMapper(g.discovery)
	return g, nil
}

// ToRESTConfig returns a copy.
func (g *Getter) ToRESTConfig() (*rest.Config, error) { return new(g.config), nil }

// ToDiscoveryClient returns one that caches.
func (g *Getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.discovery, nil
}

// ToRESTMapper returns one that [Getter.Forget] empties.
func (g *Getter) ToRESTMapper() (meta.RESTMapper, error) { return g.mapper, nil }

// ToRawKubeConfigLoader returns one that knows only the namespace.
func (g *Getter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: g.namespace}})
}

// Forget makes the clients ask again which kinds there are.
func (g *Getter) Forget() { g.mapper.Reset() }

// KeyOf is the key under which the cluster stores an object.
func KeyOf(info *resource.Info) sim.Key {
	kind := manifest.Current(info.Mapping.GroupVersionKind)
	key := sim.Key{Group: kind.Group, Kind: kind.Kind, Name: info.Name}
	if info.Namespaced() {
		key.Namespace = info.Namespace
	}
	return key
}
