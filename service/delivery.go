package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/tree"
	"github.com/folderd/folderd/store"
)

// addDeliveries says of each change to the tree how far the sync has brought it.
func addDeliveries(v *tree.View, changes []*folderv1.Change) error {
	sync, err := loadSync(v)
	if sync == nil || err != nil {
		return err
	}
	for _, change := range changes {
		if change.GetKind() != folderv1.ChangeKind_CHANGE_KIND_ACCESS {
			change.Delivery = deliveryOf(v, sync, change.GetRevision())
		}
	}
	return nil
}

// addDelivery says of an approved proposal how far the sync has brought its change.
func addDelivery(v *tree.View, proposal *folderv1.Proposal) error {
	if proposal.GetChange() == "" {
		return nil
	}
	sync, err := loadSync(v)
	if sync == nil || err != nil {
		return err
	}
	changes, err := v.Tx.Changes(store.ChangeQuery{ID: proposal.GetChange(), Limit: 1})
	if len(changes) > 0 {
		proposal.Delivery = deliveryOf(v, sync, changes[0].Revision)
	}
	return err
}

func deliveryOf(v *tree.View, sync *folderv1.Sync, revision int64) *folderv1.Delivery {
	progress := sync.GetProgress()
	state := folderv1.DeliveryState_DELIVERY_STATE_REACHED
	var reasons []string
	for _, remark := range progress.GetRemarks() {
		if remark.GetRevision() == revision {
			reasons = append(reasons, remark.GetText())
			if remark.GetStuck() {
				state = folderv1.DeliveryState_DELIVERY_STATE_STUCK
			}
		}
	}
	switch {
	case revision <= progress.GetReachedRevision():
	case progress.GetFailure() != "":
		state = folderv1.DeliveryState_DELIVERY_STATE_STUCK
		reasons = append(reasons, "The last pass failed: "+progress.GetFailure()+".")
	default:
		state = folderv1.DeliveryState_DELIVERY_STATE_WAITING
	}
	if len(reasons) > 0 && !v.Rights.Top.Has(access.Read) {
		reasons = []string{`An admin can see more with "folderd sync status".`}
	}
	if state != folderv1.DeliveryState_DELIVERY_STATE_REACHED && sync.GetRunner() == "" {
		reasons = append(reasons, "The sync is not running.")
	}
	return &folderv1.Delivery{State: state, Why: strings.Join(reasons, " ")}
}

var syncsMetric = prometheus.NewDesc("folderd_directus_syncs",
	"How many tenants' Directus syncs are running, stuck or stopped.", []string{"state"}, nil)

// A syncCollector reads the database at each scrape, so that every replica gives the same answer.
type syncCollector struct{ *Service }

func (syncCollector) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- syncsMetric }

func (s syncCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	records, err := s.store.Syncs(ctx)
	if err != nil || len(records) == 0 { // Readiness reports a database that does not answer.
		return
	}
	counts := map[string]float64{"running": 0, "stuck": 0, "stopped": 0}
	for _, record := range records {
		sync, err := syncMessage(record, s.now())
		progress := sync.GetProgress()
		switch {
		case err != nil, progress.GetFailure() != "",
			slices.ContainsFunc(progress.GetRemarks(), (*folderv1.SyncRemark).GetStuck):
			counts["stuck"]++
		case sync.GetRunner() == "":
			counts["stopped"]++
		default:
			counts["running"]++
		}
	}
	for state, count := range counts {
		metrics <- prometheus.MustNewConstMetric(syncsMetric, prometheus.GaugeValue, count, state)
	}
}
