package strategies

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pool is a group of nodes that one strategy updates.
type Pool struct {
	Name     string
	Strategy *Strategy
	Nodes    []*corev1.Node
	// ControlPlane pools go first.
	ControlPlane bool

	// MaxSurge, MaxUnavailable and DrainTimeout override the tool's defaults, if set.
	MaxSurge, MaxUnavailable *intstr.IntOrString
	DrainTimeout             time.Duration
	// DrainUntilEmpty also waits for pods that return to the cordoned node.
	DrainUntilEmpty bool
}

// Pace is how many nodes a pool may have above its size and below it.
type Pace struct{ Surge, Unavailable int }

// Pace works out the pool's limits.
func (p *Pool) Pace() Pace {
	s := p.Strategy
	// A limit that does not parse counts as zero. Scenarios are checked before they run.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(p.MaxSurge, &s.surge), len(p.Nodes), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(p.MaxUnavailable, &s.unavailable), len(p.Nodes), s.unavailableRoundsUp)
	pace := Pace{surge, unavailable}
	if s.adjust != nil {
		pace = s.adjust(p, pace)
	}
	pace = Pace{min(pace.Surge, len(p.Nodes)), min(pace.Unavailable, len(p.Nodes))}
	if pace == (Pace{}) {
		pace.Unavailable = 1
	}
	return pace
}

func (p *Pool) drainTimeout() time.Duration { return cmp.Or(p.DrainTimeout, p.Strategy.drainTimeout) }

func (p *Pool) zones() []string {
	var zones []string
	for _, node := range p.Nodes {
		zones = append(zones, zoneOf(node))
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

// settings says in a few words how the pool is updated.
func (p *Pool) settings() string {
	s, pace := p.Strategy, p.Pace()
	limits := fmt.Sprintf("surge %d, unavailable %d", pace.Surge, pace.Unavailable)
	if s.soak > 0 {
		limits = fmt.Sprintf("surge %d, batches of %d, soak %s", pace.Surge, pace.Unavailable, short(s.soak))
	}
	if p.drainTimeout() == 0 {
		return limits + ", no drain timeout"
	}
	return fmt.Sprintf("%s, a drain %s after %s", limits, [...]string{fail: "fails", deletePods: "is forced", removeNode: "is cut short"}[s.atDeadline], short(p.drainTimeout()))
}

// short writes 15m for 15m0s.
func short(duration time.Duration) string {
	text := duration.Round(time.Second).String()
	for _, zero := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, zero) {
			text = text[:len(text)-2]
		}
	}
	return text
}

func asListed(nodes []*oldNode, _ Pace, _ *rand.Rand) [][]*oldNode { return [][]*oldNode{nodes} }

func atRandom(nodes []*oldNode, _ Pace, random *rand.Rand) [][]*oldNode {
	random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	return [][]*oldNode{nodes}
}

func zoneByZone(nodes []*oldNode, pace Pace, random *rand.Rand) (rounds [][]*oldNode) {
	return byZone(atRandom(nodes, pace, random)[0])
}

// byZone groups nodes, with the zones in the order of their first.
func byZone(nodes []*oldNode) (groups [][]*oldNode) {
	for _, n := range nodes {
		at := slices.IndexFunc(groups, func(group []*oldNode) bool { return zoneOf(group[0].Node) == zoneOf(n.Node) })
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], n)
	}
	return groups
}

// acrossZones takes a node from each zone in turn.
func acrossZones(nodes []*oldNode) (mixed []*oldNode) {
	groups := byZone(nodes)
	for i := 0; len(mixed) < len(nodes); i++ {
		for _, group := range groups {
			if i < len(group) {
				mixed = append(mixed, group[i])
			}
		}
	}
	return mixed
}

func inBatches(size func(Pace) int) func([]*oldNode, Pace, *rand.Rand) [][]*oldNode {
	return func(nodes []*oldNode, pace Pace, random *rand.Rand) [][]*oldNode {
		return slices.Collect(slices.Chunk(atRandom(nodes, pace, random)[0], size(pace)))
	}
}
