package cluster

import (
	"slices"
	"time"

	"github.com/upsim/upsim/cluster/internal/apiserver"
	"github.com/upsim/upsim/cluster/internal/store"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/sim"
)

// APIEffect is what an [APIFault] does to a request.
type APIEffect int

const (
	// APIError refuses a write with status 500.
	APIError = APIEffect(apiserver.InternalError)
	// APIConflict refuses a write with status 409.
	APIConflict = APIEffect(apiserver.Conflict)
	// APIOutage refuses with status 503. With no Verbs it refuses reads too.
	APIOutage = APIEffect(apiserver.Outage)
	// APILostReply lets a write take effect, and reports a timeout (504).
	APILostReply = APIEffect(apiserver.LostReply)
)

// APIFault makes the API server fail some requests.
type APIFault struct {
	// Actor and Kind are the names that a request must have. Empty means any.
	Actor, Kind string
	// Verbs are the writes that fail. Nil means all.
	Verbs  []kube.Verb
	Effect APIEffect
	// Chance is the share of matching requests that fail. Zero means all.
	Chance float64
}

// InjectAPIFault starts a fault, which lasts until heal is called. What the
// faulted requests record has the kernel's usual cause.
func (c *Cluster) InjectAPIFault(fault APIFault) (heal func()) {
	return c.server.Inject(apiserver.Fault{
		Actor: fault.Actor, Kind: fault.Kind, Verbs: fault.Verbs,
		Effect: apiserver.Effect(fault.Effect), Chance: fault.Chance,
	})
}

// caches remembers views and lags, so that each meets the other whichever came first.
type caches struct {
	views []actorView
	lags  []actorLag
}

type actorView struct {
	actor *sim.Actor
	view  *store.View
}

type actorLag struct {
	actor string
	store.Lag
}

func (l actorLag) applyTo(v actorView) {
	if l.actor == "" || l.actor == v.actor.Name() {
		v.view.Lag(l.Lag)
	}
}

// StaleCache makes the actors of that name, also those started later, see each
// change to a kind only after a delay. An empty name or kind means all. It
// holds for the changes that are made within the duration.
func (c *Cluster) StaleCache(actor, kind string, delay, duration time.Duration) {
	lag := actorLag{actor, store.Lag{Kind: kind, Delay: delay, Until: c.kernel.Elapsed() + duration}}
	c.caches.lags = append(c.caches.lags, lag)
	for _, view := range c.caches.views {
		lag.applyTo(view)
	}
}

func (c *Cluster) viewOf(actor *sim.Actor) kube.View {
	view := actorView{actor, c.store.View(actor)}
	c.caches.views = slices.DeleteFunc(c.caches.views, func(v actorView) bool { return !v.actor.Alive() })
	c.caches.views = append(c.caches.views, view)
	for _, lag := range c.caches.lags {
		if c.kernel.Elapsed() < lag.Until {
			lag.applyTo(view)
		}
	}
	return view.view
}
