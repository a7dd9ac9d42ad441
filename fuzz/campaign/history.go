package campaign

import (
	"cmp"
	"slices"
)

// mostSamples bounds a history, however long the campaign.
const mostSamples = 200

// sampled adds a sample to a history. The last one is always the newest; it gives
// way to the next until it is far enough from the one before.
func sampled(history []Sample, sample Sample) []Sample {
	if n := len(history); n >= 2 && history[n-1].Seconds-history[n-2].Seconds < sample.Seconds/mostSamples {
		history = history[:n-1]
	}
	if len(history) >= mostSamples {
		thinned := history[:0]
		for i := 0; i < len(history); i += 2 {
			thinned = append(thinned, history[i])
		}
		history = thinned
	}
	if n := len(history); n > 0 && history[n-1].Seconds == sample.Seconds {
		history = history[:n-1]
	}
	return append(history, sample)
}

// summedHistory is that of campaigns which started together.
func summedHistory(summaries []*Summary) []Sample {
	var gains []Sample
	for _, s := range summaries {
		before := 0
		for _, sample := range s.History {
			gains, before = append(gains, Sample{sample.Seconds, sample.Runs - before}), sample.Runs
		}
	}
	slices.SortFunc(gains, func(a, b Sample) int { return cmp.Compare(a.Seconds, b.Seconds) })
	history, runs := []Sample{}, 0
	for _, gain := range gains {
		runs += gain.Runs
		history = sampled(history, Sample{gain.Seconds, runs})
	}
	return history
}
