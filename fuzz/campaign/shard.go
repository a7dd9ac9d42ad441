package campaign

import (
	"fmt"
	"strconv"
	"strings"
)

// mostShards is the most completions that an Indexed Job may have.
const mostShards = 100_000

// Shard is one of Count equal shares of a campaign's runs. Index counts from 0.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads the form I/N.
func ParseShard(text string) (Shard, error) {
	before, after, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(before)
	count, badCount := strconv.Atoi(after)
	if badIndex != nil || badCount != nil {
		return Shard{}, fmt.Errorf("a shard is written I/N, such as 0/3, not %q", text)
	}
	shard := Shard{index, count}
	return shard, shard.check()
}

// String gives the form I/N.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

func (s Shard) check() error {
	if s.Index < 0 || s.Index >= s.Count || s.Count > mostShards {
		return fmt.Errorf("there is no shard %s: in I/N, I is from 0 to N-1, and N from 1 to %d", s, mostShards)
	}
	return nil
}

// run is the number of the run that follows the shard's first few.
func (s Shard) run(done int) int { return done*s.Count + s.Index + 1 }
