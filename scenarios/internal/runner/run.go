// Package runner takes the steps of a scenario on a simulated cluster, waits for
// the outcome, and gives the verdict.
package runner

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/upsim/upsim/cluster"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/kinds"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/scenarios/internal/admin"
	"github.com/upsim/upsim/scenarios/internal/applied"
	"github.com/upsim/upsim/scenarios/internal/capacity"
	"github.com/upsim/upsim/scenarios/internal/defects"
	"github.com/upsim/upsim/scenarios/internal/duration"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/gaps"
	"github.com/upsim/upsim/scenarios/internal/guests"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/general"
	"github.com/upsim/upsim/scenarios/internal/machines"
	"github.com/upsim/upsim/scenarios/internal/operators"
	"github.com/upsim/upsim/scenarios/internal/progress"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// usualPodStop replaces a default that allows for the worst. Helm's timeout would
// otherwise fail long rollouts on the strength of that guess.
var usualPodStop = duration.Range{Min: time.Second, Max: 10 * time.Second}

// run is the state of one run.
type run struct {
	scenario *format.Scenario
	options  Options
	input    *input.Input

	kernel   *sim.Kernel
	cluster  *cluster.Cluster
	view     kube.View
	admin    admin.Client
	progress *progress.Meter
	machines *machines.Machines

	updater     update.Updater
	nodes       update.NodeStrategy
	capacity    *capacity.Capacity
	operators   *operators.Stage
	controllers []*controller
	guests      guests.Host
	// successors are the starts of the user's code that replaces the updater.
	successors []func()
	processes  process.Set
	followers  []func(sim.Event)
	serving    serving

	director director
	faults   faults.Injector
	gaps     gaps.Finder
	// monitor and hangs are nil until the invariants start.
	monitor *invariants.Monitor
	hangs   *general.Hangs
	// skew is nil unless a step moves the control plane, and kubelets is what the nodes were last updated to.
	skew     *general.Skew
	kubelets kinds.Release
	// beyond has what was found after a hang that is allowed.
	beyond aftermath

	// changed is notified when the outcome may have.
	changed sim.Signal
	result  format.Result
	// err is a mistake in the scenario that showed only once it ran.
	err error
}

// Run runs a scenario once.
func Run(scenario *format.Scenario, options Options) (*format.Result, error) {
	if len(options.Guests) > 0 || options.serving.server != nil {
		scenario = format.ForProgram(scenario)
	}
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
		resolved.Expect = format.Expect{}
	}
	options.Cache = cmp.Or(options.Cache, &input.Cache{})

	r := &run{scenario: resolved, options: options}
	if err := r.checkNames(); err != nil {
		return nil, err
	}
	if r.input, err = input.Read(resolved, options.Cache, applied.Kustomizer(options.Updaters)); err != nil {
		return nil, err
	}
	if err := r.simulate(); err != nil {
		return nil, err
	}
	r.gatherFindings()
	result := r.judged()
	if r.mustRepeat(result) {
		if err := r.checkRepeats(); err != nil {
			return nil, err
		}
		result = r.judged() // the second run may have added a warning
	}
	result.About = format.Describe(scenario, options.Variant, func(name string) string {
		defect, _ := defects.Find(name) // the scenario is valid
		return defect.Summary
	})
	return result, nil
}

func (r *run) simulate() (err error) {
	r.serving = r.options.serving
	r.kernel = sim.New(r.clockOptions())
	defer r.kernel.Close()
	for _, own := range []string{r.kernel.Running().Name(), faults.Actor, refereeActor} {
		r.kernel.NewActor(own).As(role.Simulator)
	}

	timings := r.scenario.Cluster.Timings
	if r.appliesManifests() {
		timings.PodStop = cmp.Or(timings.PodStop, usualPodStop)
	}
	r.cluster, err = cluster.New(r.kernel, cluster.Options{
		Backend: r.options.Backend, NoOutsideClients: !r.appliesManifests() && !r.userCode().Runs,
		Seams: r.input.Seams.Cluster, Kubernetes: r.input.Kubernetes(r.scenario),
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
	r.cluster.OnLongWait(r.progress.AwaitPod)
	r.limitPods()
	defer r.guests.Close()
	if r.options.OnRequest != nil {
		r.cluster.Observe(r.options.OnRequest)
	}
	if err := r.setUp(); err != nil || r.err != nil {
		return cmp.Or(r.cluster.Err(), r.err, err)
	}
	r.startDirector()
	if err := r.startUserCode(); err != nil {
		return err
	}
	r.referee()
	return cmp.Or(r.cluster.Err(), r.err)
}

// abort ends the run with an error in place of a result.
func (r *run) abort(field string, err error) {
	r.refuse(format.SourceOf(r.scenario).ErrorAt(field, err))
}

// refuse is abort for an error that names its own file.
func (r *run) refuse(err error) {
	r.err = cmp.Or(r.err, err)
	r.kernel.Halt()
}

func (r *run) warn(kind, subject, message string) {
	now := duration.Seconds(r.kernel.Elapsed())
	r.result.Warnings = append(r.result.Warnings, invariant.Finding{Invariant: kind, Subject: subject, Message: message, From: now, To: now})
}

func (r *run) onEvent(event sim.Event) {
	if r.machines != nil {
		r.machines.OnEvent(event)
	}
	for _, follow := range r.followers {
		follow(event)
	}
	if r.options.OnEvent != nil {
		r.options.OnEvent(event)
	}
}
