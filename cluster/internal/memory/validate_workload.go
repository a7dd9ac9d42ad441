package memory

import (
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

var (
	templatePath = specPath.Child("template")
	selectorPath = specPath.Child("selector")
)

func (c *checker) workload(next, old kube.Object) {
	template, at := kube.TemplateOf(next), templatePath
	policies := []corev1.RestartPolicy{corev1.RestartPolicyAlways}
	switch next := next.(type) {
	case *appsv1.Deployment:
		c.deployment(&next.Spec)
	case *appsv1.ReplicaSet:
		notNegative(c, specPath.Child("replicas"), next.Spec.Replicas)
		notNegative(c, specPath.Child("minReadySeconds"), &next.Spec.MinReadySeconds)
	case *appsv1.DaemonSet:
		c.daemonSet(&next.Spec)
	case *appsv1.StatefulSet:
		c.statefulSet(next, old)
		template = podTemplateOf(next)
	case *batchv1.Job:
		policies = []corev1.RestartPolicy{corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever}
		c.job(next, old)
	case *batchv1.CronJob:
		policies, at = []corev1.RestartPolicy{corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever}, specPath.Child("jobTemplate", "spec", "template")
		c.cronJob(next)
	}
	if at == templatePath {
		c.workloadSelector(kube.SelectorOf(next), template.Labels)
	}
	if old != nil {
		unchanged(c, selectorPath, new(kube.SelectorOf(next)), new(kube.SelectorOf(old)))
		if fieldpath.Same(template, kube.TemplateOf(old)) {
			return
		}
	}
	c.labels(at.Child("labels"), template.Labels)
	c.annotations(at.Child("annotations"), template.Annotations)
	c.podSpec(at.Child("spec"), &template.Spec)
	c.forbid(len(template.Spec.EphemeralContainers) > 0, at.Child("spec", "ephemeralContainers"), "ephemeral containers not allowed in pod template")
	oneOf(c, at.Child("spec", "restartPolicy"), template.Spec.RestartPolicy, policies...)
	c.forbid(policies[0] == corev1.RestartPolicyAlways && template.Spec.ActiveDeadlineSeconds != nil,
		at.Child("spec", "activeDeadlineSeconds"), "activeDeadlineSeconds is not supported in this kind")
}

func (c *checker) workloadSelector(selector *metav1.LabelSelector, labels map[string]string) {
	c.require(selector != nil, selectorPath)
	c.selector(selectorPath, selector)
	c.check(selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) > 0, selectorPath, selector, "empty selector is invalid")
	c.check(kube.Matches(selector, labels), templatePath.Child("metadata", "labels"), labels, "`selector` does not match template `labels`")
}

func (c *checker) deployment(spec *appsv1.DeploymentSpec) {
	notNegative(c, specPath.Child("replicas"), spec.Replicas)
	notNegative(c, specPath.Child("minReadySeconds"), &spec.MinReadySeconds)
	notNegative(c, specPath.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	c.check(*spec.ProgressDeadlineSeconds > spec.MinReadySeconds, specPath.Child("progressDeadlineSeconds"),
		*spec.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
	at, rolling := specPath.Child("strategy", "rollingUpdate"), spec.Strategy.RollingUpdate
	oneOf(c, specPath.Child("strategy", "type"), spec.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
	if spec.Strategy.Type != appsv1.RollingUpdateDeploymentStrategyType {
		c.forbid(rolling != nil, at, "may not be specified when strategy `type` is 'Recreate'")
		return
	}
	unavailable, surge := c.amount(at.Child("maxUnavailable"), rolling.MaxUnavailable, true), c.amount(at.Child("maxSurge"), rolling.MaxSurge, false)
	c.check(unavailable != 0 || surge != 0, at.Child("maxUnavailable"), rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
}

func (c *checker) daemonSet(spec *appsv1.DaemonSetSpec) {
	notNegative(c, specPath.Child("minReadySeconds"), &spec.MinReadySeconds)
	notNegative(c, specPath.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	strategy, at := &spec.UpdateStrategy, specPath.Child("updateStrategy", "rollingUpdate")
	oneOf(c, specPath.Child("updateStrategy", "type"), strategy.Type, appsv1.OnDeleteDaemonSetStrategyType, appsv1.RollingUpdateDaemonSetStrategyType)
	if rolling := strategy.RollingUpdate; strategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		unavailable, surge := c.amount(at.Child("maxUnavailable"), rolling.MaxUnavailable, true), c.amount(at.Child("maxSurge"), rolling.MaxSurge, true)
		c.check(unavailable == 0 || surge == 0, at.Child("maxSurge"), rolling.MaxSurge, "may not be set when maxUnavailable is non-zero")
		c.check(unavailable != 0 || surge != 0, at.Child("maxUnavailable"), rolling.MaxUnavailable, "cannot be 0 when maxSurge is 0")
	}
}

func (c *checker) statefulSet(set *appsv1.StatefulSet, old kube.Object) {
	spec, at := &set.Spec, specPath.Child("updateStrategy")
	notNegative(c, specPath.Child("replicas"), spec.Replicas)
	notNegative(c, specPath.Child("minReadySeconds"), &spec.MinReadySeconds)
	oneOf(c, specPath.Child("podManagementPolicy"), spec.PodManagementPolicy, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
	oneOf(c, at.Child("type"), spec.UpdateStrategy.Type, appsv1.OnDeleteStatefulSetStrategyType, appsv1.RollingUpdateStatefulSetStrategyType)
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		c.check(spec.UpdateStrategy.Type == appsv1.RollingUpdateStatefulSetStrategyType, at.Child("rollingUpdate"), rolling,
			"only allowed for updateStrategy 'RollingUpdate'")
		notNegative(c, at.Child("rollingUpdate", "partition"), rolling.Partition)
	}
	if spec.Ordinals != nil {
		notNegative(c, specPath.Child("ordinals", "start"), &spec.Ordinals.Start)
	}
	retention := spec.PersistentVolumeClaimRetentionPolicy
	for _, policy := range []appsv1.PersistentVolumeClaimRetentionPolicyType{retention.WhenDeleted, retention.WhenScaled} {
		oneOf(c, specPath.Child("persistentVolumeClaimRetentionPolicy"), policy,
			appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType)
	}
	before, updating := old.(*appsv1.StatefulSet)
	if !updating {
		if spec.ServiceName != "" {
			c.label(specPath.Child("serviceName"), spec.ServiceName)
		}
		for i := range spec.VolumeClaimTemplates {
			c.claimSpec(specPath.Child("volumeClaimTemplates").Index(i).Child("spec"), &spec.VolumeClaimTemplates[i].Spec)
		}
		return
	}
	c.forbid(spec.ServiceName != before.Spec.ServiceName || spec.PodManagementPolicy != before.Spec.PodManagementPolicy ||
		!fieldpath.Same(spec.Selector, before.Spec.Selector) || !fieldpath.Same(&spec.VolumeClaimTemplates, &before.Spec.VolumeClaimTemplates),
		specPath, "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', "+
			"'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
}

// podTemplateOf returns a set's template with the volumes that its claims add,
// and without the names that its controller replaces.
func podTemplateOf(set *appsv1.StatefulSet) *corev1.PodTemplateSpec {
	template := set.Spec.Template
	template.Spec.Hostname, template.Spec.Subdomain = "", ""
	for i := range set.Spec.VolumeClaimTemplates {
		name := set.Spec.VolumeClaimTemplates[i].Name
		others := slices.DeleteFunc(slices.Clone(template.Spec.Volumes), func(volume corev1.Volume) bool { return volume.Name == name })
		template.Spec.Volumes = append(others, corev1.Volume{
			Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}},
		})
	}
	return &template
}

func (c *checker) job(job *batchv1.Job, old kube.Object) {
	spec := &job.Spec
	c.jobSpec(specPath, spec)
	before, updating := old.(*batchv1.Job)
	if !updating {
		uid, labels := string(job.UID), spec.Template.Labels
		generated := labels[batchv1.ControllerUidLabel] == uid && labels["controller-uid"] == uid &&
			labels[batchv1.JobNameLabel] == job.Name && labels["job-name"] == job.Name
		own := map[string]string{batchv1.ControllerUidLabel: uid, "controller-uid": uid, batchv1.JobNameLabel: job.Name, "job-name": job.Name}
		c.check(*spec.ManualSelector || generated && kube.Matches(spec.Selector, own), selectorPath, spec.Selector, "`selector` not auto-generated")
		return
	}
	template := spec.Template
	if *before.Spec.Suspend && before.Status.StartTime == nil {
		// Where a job will run may change until it starts.
		was := &before.Spec.Template
		template.Labels, template.Annotations = was.Labels, was.Annotations
		template.Spec.NodeSelector, template.Spec.Tolerations = was.Spec.NodeSelector, was.Spec.Tolerations
		template.Spec.Affinity, template.Spec.SchedulingGates = was.Spec.Affinity, was.Spec.SchedulingGates
	}
	c.check(fieldpath.Same(&template, &before.Spec.Template), templatePath, field.OmitValueType{}, immutable)
	unchanged(c, specPath.Child("completionMode"), &spec.CompletionMode, &before.Spec.CompletionMode)
	unchanged(c, specPath.Child("podFailurePolicy"), &spec.PodFailurePolicy, &before.Spec.PodFailurePolicy)
	unchanged(c, specPath.Child("backoffLimitPerIndex"), &spec.BackoffLimitPerIndex, &before.Spec.BackoffLimitPerIndex)
	unchanged(c, specPath.Child("managedBy"), &spec.ManagedBy, &before.Spec.ManagedBy)
	unchanged(c, specPath.Child("successPolicy"), &spec.SuccessPolicy, &before.Spec.SuccessPolicy)
	// An indexed job may be resized, if its parallelism goes along.
	if *spec.CompletionMode != batchv1.IndexedCompletion || !ptr.Equal(spec.Completions, spec.Parallelism) {
		unchanged(c, specPath.Child("completions"), &spec.Completions, &before.Spec.Completions)
	}
}

func (c *checker) jobSpec(at *field.Path, spec *batchv1.JobSpec) {
	notNegative(c, at.Child("parallelism"), spec.Parallelism)
	notNegative(c, at.Child("completions"), spec.Completions)
	notNegative(c, at.Child("backoffLimit"), spec.BackoffLimit)
	notNegative(c, at.Child("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds)
	notNegative(c, at.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished)
	optionalOneOf(c, at, "completionMode", spec.CompletionMode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	optionalOneOf(c, at, "podReplacementPolicy", spec.PodReplacementPolicy, batchv1.Failed, batchv1.TerminatingOrFailed)
	indexed := ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion
	c.require(!indexed || spec.Completions != nil, at.Child("completions"))
	c.forbid(!indexed && spec.BackoffLimitPerIndex != nil, at.Child("backoffLimitPerIndex"), "requires indexed completion mode")
	if spec.PodFailurePolicy != nil {
		optionalOneOf(c, at, "podReplacementPolicy", spec.PodReplacementPolicy, batchv1.Failed)
		oneOf(c, at.Child("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy, corev1.RestartPolicyNever)
	}
}

func (c *checker) cronJob(job *batchv1.CronJob) {
	if schedule := job.Spec.Schedule; strings.Contains(schedule, "TZ") {
		c.add(field.Invalid(specPath.Child("schedule"), schedule, "cannot use TZ or CRON_TZ in schedule, use timeZone field instead"))
	} else if _, err := cron.ParseStandard(schedule); err != nil {
		c.add(field.Invalid(specPath.Child("schedule"), schedule, err.Error()))
	}
	if zone := job.Spec.TimeZone; zone != nil {
		_, err := time.LoadLocation(*zone)
		c.check(err == nil && *zone != "" && !strings.EqualFold(*zone, "Local"), specPath.Child("timeZone"), *zone, "unknown time zone "+*zone)
	}
	c.check(len(job.Name) <= 52, metadataPath.Child("name"), job.Name, "must be no more than 52 characters")
	oneOf(c, specPath.Child("concurrencyPolicy"), job.Spec.ConcurrencyPolicy, batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent)
	notNegative(c, specPath.Child("startingDeadlineSeconds"), job.Spec.StartingDeadlineSeconds)
	notNegative(c, specPath.Child("successfulJobsHistoryLimit"), job.Spec.SuccessfulJobsHistoryLimit)
	notNegative(c, specPath.Child("failedJobsHistoryLimit"), job.Spec.FailedJobsHistoryLimit)
	at, spec := specPath.Child("jobTemplate", "spec"), &job.Spec.JobTemplate.Spec
	c.check(spec.Selector == nil && !ptr.Deref(spec.ManualSelector, false), at.Child("selector"), spec.Selector, "`selector` will be auto-generated")
	c.jobSpec(at, spec)
}
