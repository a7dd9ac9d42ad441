package sim

import (
	"math/rand/v2"
	"time"
)

// Rand returns the random stream of that name. Streams are independent: what
// one component draws does not change what another does.
func (k *Kernel) Rand(name string) *rand.Rand {
	stream, ok := k.streams[name]
	if !ok {
		stream = rand.New(rand.NewPCG(mix(k.options.Seed), mix(hashString(hashOffset, name))))
		k.streams[name] = stream
	}
	return stream
}

// Range is a span of durations, both ends included.
type Range struct {
	Min, Max time.Duration
}

// Draw picks a duration from the range, in steps of a millisecond.
func (r Range) Draw(stream *rand.Rand) time.Duration {
	if r.Max <= r.Min {
		return r.Min
	}
	return r.Min + time.Duration(stream.Int64N((r.Max-r.Min).Milliseconds()+1))*time.Millisecond
}
