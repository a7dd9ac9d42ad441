package input

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/upsim/upsim/cluster/dump"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/payload"
)

// Cache lets runs share the releases and dumps that they read from paths, so
// that each is read once. It is safe for parallel runs, and the zero value works.
type Cache struct {
	releases memo[*payload.Release]
	bundles  memo[*Bundle]
	dumps    memo[*dump.Dump]
	installs memo[[]kube.Object]
	lastRead atomic.Pointer[payload.Release]
}

func (c *Cache) release(path, featureSet string) (*payload.Release, error) {
	return c.releases.get(releaseKey(path, featureSet), func() (*payload.Release, error) {
		release, err := payload.Load(path, payload.Options{FeatureSet: featureSet})
		if err != nil {
			return nil, err
		}
		if earlier := c.lastRead.Load(); earlier != nil {
			shareContent(release, earlier)
		}
		c.lastRead.Store(release)
		return release, nil
	})
}

func releaseKey(path, featureSet string) string { return featureSet + ":" + path }

func (c *Cache) dump(path string) (*dump.Dump, error) {
	return c.dumps.get(path, func() (*dump.Dump, error) {
		read, err := dump.Read(path, os.Stdin)
		if err == nil {
			shareAmongPods(read.Objects)
		}
		return read, err
	})
}

// memo computes each key's value once.
type memo[V any] struct {
	values sync.Map
}

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

// FreshInstall returns the objects that installing a release leaves in an empty
// cluster. It calls install only if no run has kept the answer.
func (in *Input) FreshInstall(release *payload.Release, install func() ([]kube.Object, error)) ([]kube.Object, error) {
	if path, shared := in.shared[release]; shared {
		return in.cache.installs.get(path, install)
	}
	return in.installs.get(release.Image, install)
}
