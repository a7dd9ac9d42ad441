// Package cronjob starts each CronJob's Jobs on its schedule, and keeps their history short.
package cronjob

import (
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // A schedule must mean the same on a machine without a zone database.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/upsim/upsim/cluster/internal/control"
	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
)

// mostActive keeps Jobs that never end from piling up for as long as a run lasts.
const mostActive = 20

type controller struct {
	env       *control.Env
	loop      *control.Loop
	schedules *control.Memo[*batchv1.CronJob, cron.Schedule]
}

// Start runs the controller for one life.
func Start(env *control.Env) {
	c := &controller{schedules: control.NewMemo(env, kube.CronJobs.GroupKind, scheduleOf)}
	c.loop = control.NewLoop(env, kube.CronJobs.GroupKind, c.sync)
	c.env = c.loop.Env
	kube.Jobs.Watch(env.View, func(old, job *batchv1.Job) {
		if old != nil && job != nil && outcome(old) == outcome(job) {
			return
		}
		if job == nil {
			job = old
		}
		if owner := metav1.GetControllerOfNoCopy(job); owner != nil && owner.Kind == kube.CronJobs.Kind {
			c.loop.Add(types.NamespacedName{Namespace: job.Namespace, Name: owner.Name})
		}
	})
}

// scheduleOf returns nil for a schedule or zone that does not parse.
func scheduleOf(cronJob *batchv1.CronJob) cron.Schedule {
	text := cronJob.Spec.Schedule
	if zone := cronJob.Spec.TimeZone; zone != nil {
		text = "TZ=" + *zone + " " + text
	}
	schedule, err := cron.ParseStandard(text)
	if err != nil {
		return nil
	}
	return schedule
}

// outcome is "" for a Job that has not ended.
func outcome(job *batchv1.Job) batchv1.JobConditionType {
	for _, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			return condition.Type
		}
	}
	return ""
}

func (c *controller) sync(name types.NamespacedName) error {
	if current, err := c.loop.CaughtUp(); !current {
		return err
	}
	cronJob := kube.CronJobs.Get(c.env.View, name.Namespace, name.Name)
	if cronJob == nil || cronJob.DeletionTimestamp != nil {
		return nil
	}
	jobs := kube.Jobs.Owned(c.env.View, cronJob.UID)
	slices.SortFunc(jobs, control.OldestFirst)
	byOutcome := map[batchv1.JobConditionType][]*batchv1.Job{}
	for _, job := range jobs {
		if job.DeletionTimestamp == nil {
			byOutcome[outcome(job)] = append(byOutcome[outcome(job)], job)
		}
	}
	active, succeeded, failed := byOutcome[""], byOutcome[batchv1.JobComplete], byOutcome[batchv1.JobFailed]
	status := batchv1.CronJobStatus{LastScheduleTime: cronJob.Status.LastScheduleTime, LastSuccessfulTime: cronJob.Status.LastSuccessfulTime}
	for _, job := range succeeded {
		if ended := job.Status.CompletionTime; ended != nil && (status.LastSuccessfulTime == nil || status.LastSuccessfulTime.Before(ended)) {
			status.LastSuccessfulTime = ended
		}
	}
	surplus := slices.Concat(beyond(succeeded, cronJob.Spec.SuccessfulJobsHistoryLimit), beyond(failed, cronJob.Spec.FailedJobsHistoryLimit))
	if err := c.remove(surplus, "beyond the history of "+cronJob.Name); err != nil {
		return err
	}
	if due := c.due(cronJob); !due.IsZero() && len(active) < mostActive && (len(active) == 0 || cronJob.Spec.ConcurrencyPolicy != batchv1.ForbidConcurrent) {
		var err error
		if active, err = c.start(cronJob, due, active); err != nil {
			return err
		}
		status.LastScheduleTime = &metav1.Time{Time: due}
	}
	for _, job := range active {
		status.Active = append(status.Active, corev1.ObjectReference{APIVersion: job.APIVersion, Kind: job.Kind, Namespace: job.Namespace, Name: job.Name, UID: job.UID})
	}
	if fieldpath.Same(&status, &cronJob.Status) {
		return nil
	}
	next := *cronJob
	next.Status = status
	_, err := control.Send(c.env, kube.UpdateStatus, &next, fmt.Sprintf("%d active", len(active)))
	return err
}

func beyond(jobs []*batchv1.Job, limit *int32) []*batchv1.Job {
	if limit == nil {
		return nil
	}
	return jobs[:max(len(jobs)-int(max(*limit, 0)), 0)]
}

func (c *controller) remove(jobs []*batchv1.Job, note string) error {
	for _, job := range jobs {
		err := c.env.Delete(job, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}, note)
		if control.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// due returns the latest time for which a Job is owed, or zero, and asks for a sync at the next.
func (c *controller) due(cronJob *batchv1.CronJob) (due time.Time) {
	schedule, now := c.schedules.Of(cronJob), c.env.Kernel().Now().UTC()
	if schedule == nil || ptr.Deref(cronJob.Spec.Suspend, false) {
		return due
	}
	since := ptr.Deref(cronJob.Status.LastScheduleTime, cronJob.CreationTimestamp).UTC()
	// The search widens from now, since the last Job may be years ago.
	const longest = 400 * 24 * time.Hour
	unmet := min(now.Sub(since), longest)
	next := schedule.Next(since)
	for window := time.Minute; !next.After(now) && due.IsZero() && window < 2*max(unmet, time.Minute); window *= 2 {
		for at := schedule.Next(now.Add(-min(window, unmet))); !at.IsZero() && !at.After(now); at = schedule.Next(at) {
			due = at
		}
	}
	if !next.After(now) {
		next = schedule.Next(now)
	}
	if !next.IsZero() {
		c.loop.AddAfter(control.NameOf(cronJob), min(next.Sub(now), longest))
	}
	if deadline := cronJob.Spec.StartingDeadlineSeconds; deadline != nil && now.Sub(due).Seconds() > float64(*deadline) {
		return time.Time{}
	}
	return due
}

// start makes the Job of that time, and returns those that are then active.
func (c *controller) start(cronJob *batchv1.CronJob, due time.Time, active []*batchv1.Job) ([]*batchv1.Job, error) {
	name := fmt.Sprintf("%s-%d", cronJob.Name, due.Unix()/60)
	if kube.Jobs.Get(c.env.View, cronJob.Namespace, name) != nil {
		return active, nil // only the status was lost
	}
	if cronJob.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent {
		if err := c.remove(active, "replaced by "+name); err != nil {
			return nil, err
		}
		active = nil
	}
	template := &cronJob.Spec.JobTemplate
	job, err := control.Send(c.env, kube.Create, &batchv1.Job{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: kube.Jobs.Kind},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cronJob.Namespace, Name: name, OwnerReferences: control.ControlledBy(cronJob), Labels: template.Labels,
			Annotations: control.With(template.Annotations, batchv1.CronJobScheduledTimestampAnnotation, due.Format(time.RFC3339)),
		},
		Spec: template.Spec,
	}, "on the schedule of "+cronJob.Name)
	switch {
	case apierrors.IsAlreadyExists(err):
		return active, nil
	case err != nil:
		return nil, err
	}
	return append(active, job), nil
}
