package input

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"k8s.io/utils/lru"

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
	lastRead atomic.Pointer[payload.Release]

	installs     *lru.Cache
	installsLock sync.Mutex
	programRuns  memo[*atomic.Uint64]
}

func (c *Cache) release(path, featureSet string) (*payload.Release, error) {
	return c.releases.get(featureSet+":"+path, func() (*payload.Release, error) {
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

func (c *Cache) dump(path string) (*dump.Dump, error) {
	return c.dumps.get(path, func() (*dump.Dump, error) { return dump.Read(path, os.Stdin) })
}

// memo computes each key's value once.
type memo[V any] struct {
	values sync.Map
}

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

// installsKept bounds the cache of a campaign, each of whose runs may have new releases.
const installsKept = 8

// FreshInstall returns the objects that installing a release leaves in an empty
// cluster. It calls install only if no recent run has had the same release.
func (in *Input) FreshInstall(release *payload.Release, install func() ([]kube.Object, error)) ([]kube.Object, error) {
	c, key := in.cache, fmt.Sprint(release.Version, release.Image, release.Hash, release.Plain)
	c.installsLock.Lock()
	if c.installs == nil {
		c.installs = lru.New(installsKept)
	}
	once, kept := c.installs.Get(key)
	if !kept {
		once = sync.OnceValues(install)
		c.installs.Add(key, once)
	}
	c.installsLock.Unlock()
	return once.(func() ([]kube.Object, error))()
}

// CountRun returns the number of a run, from 1, among those with the same controllers and guests.
func (c *Cache) CountRun(programs []string) uint64 {
	runs, _ := c.programRuns.get(fmt.Sprint(programs), func() (*atomic.Uint64, error) { return &atomic.Uint64{}, nil })
	return runs.Add(1)
}
