package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/redact"
	"github.com/upsim/upsim/reports/internal/timeline"
	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/sim"
)

// mostRecordedSeeds bounds the seeds of one variant that are worth recording.
const mostRecordedSeeds = 6

// recording is what is saved of a run besides its result.
type recording struct {
	timeline   *timeline.Timeline
	writeTrace func(io.Writer) error
}

// WorthRecording chooses a few runs for [Results.Record]. Of each variant they are
// the first seed, the first with each other verdict, outcome or violation, the one with the worst outage, and
// a second seed to compare with if that makes only one.
func (r *Results) WorthRecording() []*scenarios.Result {
	var all []*scenarios.Result
	for _, runs := range seriesOf(r.Runs) {
		chosen := series{runs[0]}
		choose := func(run *scenarios.Result) {
			if len(chosen) < mostRecordedSeeds && !slices.Contains(chosen, run) {
				chosen = append(chosen, run)
			}
		}
		for _, same := range grouped[series](runs, func(run *scenarios.Result) string { return string(run.Verdict) + string(run.Outcome) }) {
			choose(same[0])
		}
		if outages := runs.outages(); len(outages) > 0 {
			choose(outages[0].seen.run)
		}
		for _, seen := range runs.violations() {
			choose(seen.run)
		}
		if len(chosen) == 1 && len(runs) > 1 {
			choose(runs[1])
		}
		all = append(all, chosen...)
	}
	return all
}

// Record gives one of the runs a timeline and a trace in the saved report. It
// runs the seed again, so it needs the scenario and options that the run had.
func (r *Results) Record(run *scenarios.Result, scenario *scenarios.Scenario, options scenarios.Options) error {
	recorder := timeline.NewRecorder(run)
	options.Seed, options.OnRequest, options.OnEvent = run.Seed, recorder.OnRequest, nil
	again, err := scenarios.Run(scenario, options)
	if err == nil && again.TraceDigest != run.TraceDigest {
		err = fmt.Errorf("it went another way the second time (trace %s, not %s)", again.TraceDigest, run.TraceDigest)
	}
	if err != nil {
		return fmt.Errorf("recording seed %d of %s: %w", run.Seed, series{run}.title(), err)
	}
	r.keep(run, recordingOf(recorder, again))
	return nil
}

// RecordLive is [Results.Record] for a run that cannot be repeated. Call it
// before the run, with the options that the run will get, and finish with its
// result. Until then it holds every state of every object in memory.
func (r *Results) RecordLive(options *scenarios.Options) (finish func(*scenarios.Result)) {
	recorder, also := timeline.NewRecorder(nil), options.OnRequest
	options.OnRequest = func(exchange kube.Exchange) {
		if recorder.OnRequest(exchange); also != nil {
			also(exchange)
		}
	}
	return func(run *scenarios.Result) { r.keep(run, recordingOf(recorder, run)) }
}

func (r *Results) keep(run *scenarios.Result, recorded *recording) {
	if r.recordings == nil {
		r.recordings = map[*scenarios.Result]*recording{}
	}
	r.recordings[run] = recorded
}

func recordingOf(recorder *timeline.Recorder, run *scenarios.Result) *recording {
	trace := run.Trace
	return &recording{recorder.Finish(run), func(w io.Writer) error { return writeTrace(w, trace) }}
}

// traceLine is an event in a saved trace.
type traceLine struct {
	ID        sim.EventID `json:"id"`
	Cause     sim.EventID `json:"cause,omitempty"`
	At        float64     `json:"at"`
	Actor     string      `json:"actor"`
	Verb      string      `json:"verb"`
	Group     string      `json:"group,omitempty"`
	Kind      string      `json:"kind,omitempty"`
	Namespace string      `json:"namespace,omitempty"`
	Name      string      `json:"name,omitempty"`
	Code      int         `json:"code,omitempty"`
	Note      string      `json:"note,omitempty"`
}

func writeTrace(w io.Writer, trace *sim.Trace) (err error) {
	encoder := newEncoder(w)
	for e := range trace.All() {
		at := float64(e.At.Milliseconds()) / 1000
		line := traceLine{e.ID, e.Cause, at, e.Actor, e.Verb, e.Key.Group, e.Key.Kind, e.Key.Namespace, e.Key.Name, e.Code, redact.Note(e)}
		err = cmp.Or(err, encoder.Encode(line))
	}
	return err
}
