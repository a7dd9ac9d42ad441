// Package duration has the spans of virtual time that scenario files hold.
package duration

import (
	"fmt"
	"strings"
	"time"
)

// Duration is a span of virtual time, written like 90s or 1h30m.
type Duration time.Duration

// Longest keeps sums of durations far from overflow.
const Longest = 365 * 24 * time.Hour

// String leaves out trailing units that are zero.
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 || parsed > Longest {
		return fmt.Errorf("%q is not a duration of up to a year: write it like 90s, 5m or 1h30m", text)
	}
	*d = Duration(parsed)
	return nil
}

// Range is a span that the seed picks a duration from, written like 2s-20s or 5m.
type Range struct {
	Min, Max time.Duration
}

// MarshalText implements [encoding.TextMarshaler].
func (r Range) MarshalText() ([]byte, error) {
	if r.Min == r.Max {
		return Duration(r.Min).MarshalText()
	}
	return fmt.Appendf(nil, "%s-%s", Duration(r.Min), Duration(r.Max)), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Range) UnmarshalText(text []byte) error {
	low, high, isRange := strings.Cut(string(text), "-")
	if !isRange {
		high = low
	}
	var from, to Duration
	if from.UnmarshalText([]byte(low)) != nil || to.UnmarshalText([]byte(high)) != nil || to < from || to == 0 {
		return fmt.Errorf("%q is not a range of durations: write it like 2s-20s, or 5m", text)
	}
	*r = Range{time.Duration(from), time.Duration(to)}
	return nil
}

// EndOfTime is later than anything that a scenario can ask for.
const EndOfTime = 200 * Longest

// Seconds rounds to the tenths of a second that results give.
func Seconds(d time.Duration) float64 {
	return float64(d.Round(100*time.Millisecond)/(100*time.Millisecond)) / 10
}
