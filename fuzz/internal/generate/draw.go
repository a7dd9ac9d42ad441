// Package generate draws scenarios that a correct system gets through.
//
// Whatever could rightly go wrong is either left out or not promised: every
// fault heals, every hold is lifted, there is always room for what must run,
// and only workloads that nothing may take down get a floor. The comments say
// which rule each restriction serves. Nothing here knows of defects.
package generate

import (
	"time"

	"pgregory.net/rapid"

	"github.com/upsim/upsim/scenarios"
)

// source makes choices. A smaller draw gives a simpler scenario, which is the
// way that rapid shrinks.
type source struct {
	t *rapid.T
	// controllers are the user's own controllers, which get half of the faults that have a target.
	controllers []reader
}

var (
	coin   = rapid.Bool()
	ranges = func() (generators [128]*rapid.Generator[int]) {
		for top := range generators {
			generators[top] = rapid.IntRange(0, top)
		}
		return generators
	}()
)

func (s source) between(low, high int) int { return low + ranges[high-low].Draw(s.t, "") }

func (s source) half() bool { return coin.Draw(s.t, "") }

// rarely is true once in 2^halvings draws.
func (s source) rarely(halvings int) bool {
	for range halvings {
		if !s.half() {
			return false
		}
	}
	return true
}

func pick[T any](s source, choices ...T) T {
	// Coins, because rapid's integers favour the first few choices.
	index := 0
	for span := 1; span < 2*len(choices)-1; span *= 2 {
		if index *= 2; s.half() {
			index++
		}
	}
	return choices[index%len(choices)]
}

func some[T any](s source, choices ...T) []T {
	var chosen []T
	for _, choice := range choices {
		if s.half() {
			chosen = append(chosen, choice)
		}
	}
	return chosen
}

func (s source) seconds(choices ...int) scenarios.Duration {
	return scenarios.Duration(time.Duration(pick(s, choices...)) * time.Second)
}

func (s source) minutes(choices ...int) scenarios.Duration { return 60 * s.seconds(choices...) }
