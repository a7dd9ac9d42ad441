package openshift

import (
	"errors"
	"strings"
	"time"

	"github.com/upsim/upsim/scenarios/internal/invariants/rules"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/process"
	"github.com/upsim/upsim/internal/role"
	"github.com/upsim/upsim/orchestrator/api"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/format"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	openshiftchecks "github.com/upsim/upsim/scenarios/internal/invariants/openshift"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

var versionSubject = api.ClusterVersionKind.Kind + "/" + api.ClusterVersionName

// Updater applies releases with the orchestrator, which a ClusterVersion drives.
type Updater struct {
	*update.Env
	*Operators
	orchestrator orchestratorProcess
	// installed and requested are nil until a step names a release.
	installed, requested *payload.Release
	version              parsedVersion
	// judge is nil unless the rules are checked.
	judge *rules.Judge
}

// NewUpdater implements OpenShift's way of applying releases.
func NewUpdater(env *update.Env) (*Updater, error) {
	u := &Updater{Env: env}
	u.orchestrator.Process = env.Processes.Add(process.New(env.Kernel, OrchestratorActor, role.Updater))
	env.Cluster.View().Watch(versionKind, func(kube.Change) { env.Changed.Notify() })
	return u, DefineOwnKinds(env.Cluster)
}

// Actor implements [update.Tool].
func (*Updater) Actor() string { return OrchestratorActor }

// Take implements [update.Tool].
func (u *Updater) Take(step format.Step) (bool, error) {
	switch {
	case step.Install != "":
		return true, u.install(u.Input.Release(u.Scenario, step.Install))
	case step.Update != "":
		return true, u.update(u.Input.Release(u.Scenario, step.Update), step.Force)
	case step.Overrides != nil:
		return true, u.Admin.SetSpec(versionSubject, "overrides", *step.Overrides, "")
	}
	return false, nil
}

func (u *Updater) install(release *payload.Release) error {
	if len(u.clusterVersion().Status.History) > 0 {
		return errors.New("the snapshot's cluster already runs a release: update it, with no install")
	}
	u.installed, u.requested = release, release
	u.Installing(release)
	u.startOrchestrator(release)
	for history := []api.UpdateHistory(nil); len(history) == 0 || history[0].State != api.CompletedUpdate; history = u.clusterVersion().Status.History {
		u.Changed.Wait(u.Kernel, sim.Forever)
	}
	if err := u.Admin.Persist(u.acknowledgeGates); err != nil {
		return err
	}
	// The next pass can still change things: it adds host ports, for one.
	u.Progress.Expect(longestReconcilePeriod)
	u.AwaitSettled()
	return nil
}

// longestReconcilePeriod is the most that the orchestrator waits between passes.
const longestReconcilePeriod = 5 * time.Minute

func (u *Updater) acknowledgeGates() error {
	gates, err := AcknowledgeGates(u.Cluster)
	if len(gates) > 0 && err == nil {
		u.Warn(invariants.Assumed, "ConfigMap/openshift-config-managed/admin-gates", "the install acknowledged the admin gates "+strings.Join(gates, ", "))
	}
	return err
}

func (u *Updater) update(release *payload.Release, force bool) error {
	if !u.orchestrator.Started() {
		if err := u.Admin.Persist(u.adoptCluster); err != nil {
			return err
		}
		u.startOrchestrator(nil)
	}
	u.requested = release
	// All three fields are sent, so that a merge leaves nothing of an earlier request.
	request := struct {
		Version string `json:"version"`
		Image   string `json:"image"`
		Force   bool   `json:"force"`
	}{release.Version, release.Image, force}
	return u.Admin.SetSpec(versionSubject, "desiredUpdate", request, "update to "+release.Version+" requested")
}

// Begun implements [update.Updater].
func (u *Updater) Begun() bool {
	return u.requested != u.installed && u.clusterVersion().Status.Desired.Image == u.requested.Image
}

// Outcome implements [update.Tool].
func (u *Updater) Outcome() invariant.Outcome {
	if u.requested == nil {
		return invariant.Completed
	}
	version := u.clusterVersion()
	history := version.Status.History
	switch {
	case len(history) == 0 || history[0].State != api.CompletedUpdate || !u.NodesAsked(history[0].Image):
		return ""
	case history[0].Image == u.requested.Image:
		return invariant.Completed
	case api.FindCondition(version.Status.Conditions, api.ReleaseAccepted).Status == metav1.ConditionFalse &&
		version.Status.ObservedGeneration >= version.Generation:
		return invariant.Blocked
	}
	return ""
}

// Describe implements [update.Tool].
func (u *Updater) Describe(result *format.Result) {
	if u.requested == nil {
		return
	}
	result.Updater = "openshift"
	if u.installed != nil {
		result.From = u.installed.Version
	}
	if u.requested != u.installed {
		result.To = u.requested.Version
	}
	conditions := u.clusterVersion().Status.Conditions
	switch progressing := api.FindCondition(conditions, api.Progressing); {
	case result.Outcome == invariant.Blocked:
		result.Reason = api.FindCondition(conditions, api.ReleaseAccepted).Message
	case result.Outcome == invariant.Stuck && progressing.Status == metav1.ConditionTrue:
		result.Reason = progressing.Message
	}
}

// Check implements [update.Updater].
func (u *Updater) Check(monitor *invariants.Monitor) invariants.Updater {
	in := openshiftchecks.Input{
		Installed: u.installed, Releases: u.Input.Releases, Fresh: u.freshInstall, OverridesWarnOnPatch: u.Scenario.Cluster.OverridesWarnOnPatch,
	}
	if u.UserCode.MayStop {
		// A program that was given no release to apply may apply what it likes.
		in.Installed = nil
	}
	u.judge.ReportTo(monitor)
	return openshiftchecks.Check(monitor, in)
}
