package scenarios

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/admission"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/openshift"
	"github.com/upsim/upsim/scenarios/internal/progress"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// Options says how to run a scenario. The zero value works.
type Options struct {
	// Variant is the name of the variant to run.
	Variant string
	// Seed overrides the scenario's, unless it is zero.
	Seed uint64
	// Defects and Allow are added to the scenario's.
	Defects, Allow []string
	// Strict makes warnings fail the run.
	Strict bool
	// Backend decides API requests. The default is in memory.
	Backend cluster.Backend
	// Invariants are checked besides the built-in ones.
	Invariants []invariant.Invariant
	// Controllers run beside the orchestrator and the node pools, or in their place.
	Controllers []Controller
	// Cache saves reading the same releases and dumps for each of many runs.
	Cache *Cache
	// OnRequest is called after each write request, from the empty cluster on.
	OnRequest func(kube.Exchange)
	// OnEvent is called with each event of the trace, as it is recorded.
	OnEvent func(sim.Event)

	// edits are made before the update, to try advice.
	edits []invariant.Edit
	// serving is set by [Serve].
	serving serving
}

// run is the state of one run.
type run struct {
	scenario *Scenario
	options  Options
	input    *input

	kernel    *sim.Kernel
	cluster   *cluster.Cluster
	view      kube.View
	progress  *progress.Meter
	pools     *openshift.Pools
	operators *openshift.Operators
	machines  *machines
	processes processes
	director  director
	faults    faults
	panel     *invariants.Panel
	guests    []*guest
	agent     *openshift.Agent
	serving   serving

	// installed and requested are nil until a step names a release.
	installed, requested *payload.Release
	version              parsedVersion
	// changed is notified when the outcome may have.
	changed sim.Signal
	result  Result
	// unmodelled has the not-modelled warnings that were given.
	unmodelled map[string]bool
	// additions has what admission gives the new pods of a workload from the snapshot.
	additions map[types.UID]*admission.Additions
	// err is a mistake in the scenario that showed only once it ran.
	err error
}

// Run runs a scenario once. An error means bad input, or a back end that
// failed. What went wrong in the simulated cluster is in the result.
func Run(scenario *Scenario, options Options) (*Result, error) {
	if err := scenario.Validate(); err != nil {
		return nil, err
	}
	resolved, err := scenario.Resolve(options.Variant)
	if err != nil {
		return nil, err
	}
	if len(resolved.Steps) == 0 {
		return nil, errors.New("the scenario has steps only in its variants: choose one of them")
	}
	resolved.Seed = cmp.Or(options.Seed, resolved.Seed, 1)
	resolved.Defects = slices.Compact(slices.Sorted(slices.Values(slices.Concat(resolved.Defects, options.Defects))))
	resolved.Allow = slices.Concat(resolved.Allow, options.Allow)
	if options.serving.server != nil {
		resolved.Expect = Expect{}
	}
	options.Cache = cmp.Or(options.Cache, &Cache{})

	r := &run{scenario: resolved, options: options}
	if err := cmp.Or(r.prepare(), r.checkNames()); err != nil {
		return nil, err
	}
	if r.input, err = readInput(resolved, options.Cache); err != nil {
		return nil, err
	}
	if err := r.simulate(); err != nil {
		return nil, err
	}
	if len(r.guests) > 0 {
		if err := r.checkRepeats(); err != nil {
			return nil, err
		}
	}
	r.giveVerdict()
	result := r.result
	return &result, nil
}

func (r *run) prepare() error {
	r.unmodelled, r.serving = map[string]bool{}, r.options.serving
	r.processes.orchestrator.name, r.processes.pools.name = orchestratorActor, poolsActor
	return r.admitControllers()
}

func (r *run) simulate() (err error) {
	r.kernel = sim.New(r.clockOptions())
	defer r.kernel.Close()

	timings := r.scenario.Cluster.Timings
	r.cluster, err = cluster.New(r.kernel, cluster.Options{
		Backend: r.options.Backend,
		Seams:   r.input.seams.Cluster,
		Timings: cluster.Timings{
			PodStart: sim.Range(timings.PodStart), PodStop: sim.Range(timings.PodStop), JobRun: sim.Range(timings.JobRun),
			VolumeAttach: sim.Range(timings.VolumeAttach), Reboot: sim.Range(timings.Reboot),
		},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.cluster.Close()) }()

	r.view = r.cluster.View()
	r.progress = progress.Watch(r.kernel, r.view)
	if r.options.OnRequest != nil {
		r.cluster.Observe(r.options.OnRequest)
	}
	if err := r.setUp(); err != nil {
		return cmp.Or(r.cluster.Err(), err)
	}
	r.startGuests()
	r.startDirector()
	r.referee()
	return cmp.Or(r.cluster.Err(), r.err)
}

func (r *run) onEvent(event sim.Event) {
	if r.machines != nil {
		r.machines.onEvent(event)
	}
	if r.agent != nil && event.Verb == "Booted" {
		r.agent.Booted(event.Key.Name)
	}
	if r.options.OnEvent != nil {
		r.options.OnEvent(event)
	}
}

// abort ends the run with an error in place of a result.
func (r *run) abort(field string, err error) {
	if r.err == nil {
		r.err = r.scenario.source.errorAt(field, err)
	}
	r.kernel.Halt()
}

func (r *run) warn(kind, subject, message string) {
	now := seconds(r.kernel.Elapsed())
	r.result.Warnings = append(r.result.Warnings, invariant.Finding{Invariant: kind, Subject: subject, Message: message, From: now, To: now})
}

func seconds(duration time.Duration) float64 {
	return float64(duration.Round(100*time.Millisecond)/(100*time.Millisecond)) / 10
}
