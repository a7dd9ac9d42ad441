package campaign

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/upsim/upsim/scenarios"
)

const (
	summaryFile = "campaign.json"
	summaryKind = "Campaign"
)

// Summary is what a campaign has done so far: the JSON document of kind Campaign.
// Its times are seconds on the wall clock.
type Summary struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Build is upsim's version, and Executable a hash of the program that ran.
	Build      string `json:"build"`
	Executable string `json:"executable"`
	// Input names what was varied, and InputDigest is a hash of its content.
	// Both are empty where whole scenarios were generated.
	Input       string   `json:"input,omitempty"`
	InputDigest string   `json:"inputDigest,omitempty"`
	Defects     []string `json:"defects,omitempty"`
	Allow       []string `json:"allow,omitempty"`

	// Guests are the programs that took part, and GuestDigest is a hash of them and their settings.
	Guests      []scenarios.Guest `json:"guests,omitempty"`
	GuestDigest string            `json:"guestDigest,omitempty"`
	// Parts has one entry, or one for each campaign that was merged.
	Parts []Part `json:"parts"`
	// MissingShards names the shards that a merge lacked, such as "1/3 of seed 7".
	MissingShards []string `json:"missingShards,omitempty"`

	Runs int `json:"runs"`
	// Inconclusive counts the runs that passed on a dump which lacks a kind of object.
	Inconclusive int `json:"inconclusive,omitempty"`
	// Seconds is how long the search took. In a merge it is the longest part's.
	Seconds float64 `json:"seconds"`
	// ShrinkSeconds is the time that workers spent on shrinking.
	ShrinkSeconds float64 `json:"shrinkSeconds,omitempty"`
	// FirstFinding is how far the search was when it first found something.
	FirstFinding *Sample `json:"firstFinding,omitempty"`

	// Coverage counts the runs that reached each situation, if any did.
	Coverage map[string]int `json:"coverage"`
	// NeverReached names the other situations.
	NeverReached []string `json:"neverReached"`
	// Findings are in the order of their runs.
	Findings []Finding `json:"findings"`
	// History is the number of runs over time, in at most a few hundred samples.
	History []Sample `json:"history"`
}

// Part is what one command ran.
type Part struct {
	// Folder is where it is saved.
	Folder string `json:"folder,omitempty"`
	Seed   uint64 `json:"seed"`
	Shard  Shard  `json:"shard"`
	Runs   int    `json:"runs"`
	// Finished is false while it runs, and if it was interrupted.
	Finished bool `json:"finished"`
}

// Sample says how many runs were done after how long.
type Sample struct {
	Seconds float64 `json:"seconds"`
	Runs    int     `json:"runs"`
}

// Finding stands for all the runs that first failed for one cause.
type Finding struct {
	// Invariant is the one violated. It is "outcome" if only that was wrong, and
	// "error" if the scenario could not be run.
	Invariant string `json:"invariant"`
	Cause     string `json:"cause"`
	Count     int    `json:"count"`
	// Seed is the campaign's, and Run the lowest that failed so, counted from 1.
	Seed uint64 `json:"seed"`
	Run  int    `json:"run"`
	// Subject and Message say how the saved scenario fails.
	Subject string `json:"subject,omitempty"`
	Message string `json:"message"`
	// File is the saved scenario, relative to Folder.
	File   string `json:"file"`
	Folder string `json:"folder,omitempty"`
	Lines  int    `json:"lines"`
	Shrunk bool   `json:"shrunk"`
	// Note says why the scenario could not be shrunk.
	Note string `json:"note,omitempty"`
	// Scenario is the text of the file, or empty if that has been removed.
	Scenario string `json:"-"`
}

// Path is the finding's file, as `upsim run` takes it.
func (f Finding) Path() string { return filepath.Join(f.Folder, filepath.FromSlash(f.File)) }

// Load reads the campaign in a folder, which may still be running. If the folder
// holds none, the error is an [fs.ErrNotExist].
func Load(folder string) (*Summary, error) {
	path := filepath.Join(folder, summaryFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := &Summary{}
	if err = json.Unmarshal(data, s); err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a campaign that upsim saved: %w", path, err)
	}
	s.placeIn(folder)
	// A folder from elsewhere must not pull this machine's files into a report.
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for i := range s.Findings {
		text, err := root.ReadFile(filepath.FromSlash(s.Findings[i].File))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		s.Findings[i].Scenario = string(text)
	}
	return s, nil
}

func (s *Summary) check() error {
	switch {
	case s.APIVersion != scenarios.APIVersion || s.Kind != summaryKind:
		return fmt.Errorf("it is not of apiVersion %s and kind %s", scenarios.APIVersion, summaryKind)
	case len(s.Parts) == 0 || s.Runs < 0 || s.Coverage == nil:
		return errors.New("it lacks its parts, runs or coverage")
	}
	for _, part := range s.Parts {
		if err := part.Shard.check(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Summary) placeIn(folder string) {
	for i := range s.Parts {
		s.Parts[i].Folder = folder
	}
	for i := range s.Findings {
		s.Findings[i].Folder = folder
	}
}
