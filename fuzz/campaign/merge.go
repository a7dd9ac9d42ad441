package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Merge adds campaigns up: the shards of one, or several of different seeds. It
// refuses different builds, inputs or defects, and runs that would count twice.
// The summaries that it is given are left as they are.
func Merge(summaries ...*Summary) (*Summary, error) {
	if len(summaries) == 0 {
		return nil, errors.New("there is no campaign to merge")
	}
	merged := summaries[0].emptied()
	for _, s := range summaries {
		if difference := s.differenceFrom(summaries[0]); difference != "" {
			return nil, fmt.Errorf("cannot merge %s with %s, which %s", s.folders(), summaries[0].folders(), difference)
		}
		if err := merged.add(s); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(merged.Parts, func(a, b Part) int { return cmp.Or(cmp.Compare(a.Seed, b.Seed), a.Shard.Index-b.Shard.Index) })
	slices.SortFunc(merged.Findings, byRun)
	merged.MissingShards = missingShards(merged.Parts)
	merged.NeverReached = neverReached(merged.Coverage)
	merged.History = summedHistory(summaries)
	return merged, nil
}

// emptied is the summary of the same campaign before its first run.
func (s *Summary) emptied() *Summary {
	return &Summary{
		APIVersion: s.APIVersion, Kind: s.Kind, Build: s.Build, Executable: s.Executable,
		Input: s.Input, InputDigest: s.InputDigest, Defects: s.Defects, Allow: s.Allow, Guests: s.Guests, GuestDigest: s.GuestDigest,
		Coverage: map[string]int{}, NeverReached: neverReached(nil), Findings: []Finding{}, History: []Sample{},
	}
}

// differenceFrom says, of the other campaign, why a run there is not the same run here.
func (s *Summary) differenceFrom(other *Summary) string {
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
	switch {
	case s.Build != other.Build || s.Executable != other.Executable:
		return fmt.Sprintf("is from another build of upsim (%s, executable %s, not %s, executable %s): a seed means a scenario only within one build",
			other.Build, other.Executable, s.Build, s.Executable)
	case s.InputDigest != other.InputDigest && s.Input == other.Input:
		return fmt.Sprintf("had other input: %s, or what the flags make of it, has changed", s.Input)
	case s.InputDigest != other.InputDigest:
		return fmt.Sprintf("had other input (%s, not %s)", cmp.Or(other.Input, "generated scenarios"), cmp.Or(s.Input, "generated scenarios"))
	case s.GuestDigest != other.GuestDigest:
		return "had other guests, or other builds of them"
	case !slices.Equal(s.Defects, other.Defects):
		return fmt.Sprintf("had other defects (%s, not %s)", list(other.Defects), list(s.Defects))
	case !slices.Equal(s.Allow, other.Allow):
		return fmt.Sprintf("allowed other findings (%s, not %s)", list(other.Allow), list(s.Allow))
	}
	return ""
}

func (s *Summary) folders() string {
	var folders []string
	for _, part := range s.Parts {
		folders = append(folders, part.Folder)
	}
	return strings.Join(folders, ", ")
}

func (s *Summary) add(other *Summary) error {
	for _, part := range other.Parts {
		for _, have := range s.Parts {
			if have.Seed == part.Seed && (have.Shard == part.Shard || have.Shard.Count != part.Shard.Count) {
				return fmt.Errorf("cannot merge %s (shard %s) with %s (shard %s): both are of seed %d, and only different shards of one split never overlap",
					part.Folder, part.Shard, have.Folder, have.Shard, part.Seed)
			}
		}
		s.Parts = append(s.Parts, part)
	}
	s.Runs += other.Runs
	s.Inconclusive += other.Inconclusive
	s.Seconds = max(s.Seconds, other.Seconds)
	s.ShrinkSeconds += other.ShrinkSeconds
	if first := other.FirstFinding; first != nil && (s.FirstFinding == nil || first.Runs < s.FirstFinding.Runs) {
		s.FirstFinding = first
	}
	for name, count := range other.Coverage {
		s.Coverage[name] += count
	}
	for _, finding := range other.Findings {
		known := s.finding(finding.Cause)
		if known == nil {
			s.Findings = append(s.Findings, finding)
			continue
		}
		count := known.Count + finding.Count
		if byRun(finding, *known) < 0 {
			*known = finding
		}
		known.Count = count
	}
	return nil
}

func (s *Summary) finding(cause string) *Finding {
	if at := slices.IndexFunc(s.Findings, func(f Finding) bool { return f.Cause == cause }); at >= 0 {
		return &s.Findings[at]
	}
	return nil
}

func byRun(a, b Finding) int { return cmp.Or(cmp.Compare(a.Run, b.Run), cmp.Compare(a.Seed, b.Seed)) }

// missingShards takes parts that are in order of seed and shard.
func missingShards(parts []Part) (missing []string) {
	for len(parts) > 0 {
		seed, count := parts[0].Seed, parts[0].Shard.Count
		for index := range count {
			if len(parts) > 0 && parts[0].Seed == seed && parts[0].Shard.Index == index {
				parts = parts[1:]
			} else {
				missing = append(missing, fmt.Sprintf("%s of seed %d", Shard{index, count}, seed))
			}
		}
		for len(parts) > 0 && parts[0].Seed == seed {
			parts = parts[1:]
		}
	}
	return missing
}
