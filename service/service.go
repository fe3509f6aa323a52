// Package service implements the RPC services of proto/. Every rule about the tree,
// permissions, history and approval lives here or in the packages under internal, which docs/design.md lists.
//
// This package admits each call, gives it a transaction, and decides what becomes of a write's change set.
//
// Package server is the way to run it; this package's types are only what that needs.
package service

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/folderd/folderd/internal/cache"
	"github.com/folderd/folderd/internal/limit"
	"github.com/folderd/folderd/internal/oidc"
	"github.com/folderd/folderd/internal/telemetry"
	"github.com/folderd/folderd/internal/wire"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service/internal/access"
	"github.com/folderd/folderd/service/internal/history"
	"github.com/folderd/folderd/service/internal/preview"
	"github.com/folderd/folderd/service/internal/review"
	"github.com/folderd/folderd/store"
)

// Config holds the settings that server.Config describes.
type Config struct {
	Database         string
	PoolSize         int
	Distribute       bool
	Rules            Rules
	HistoryRetention time.Duration
	OIDC             *oidc.Verifier
	RateLimit        int
	MaxInFlight      int
	TrustedProxies   []netip.Prefix
	// DelegatesReadOnly and DelegatesNoDeletes restrict every call that a delegate or an agent makes.
	DelegatesReadOnly, DelegatesNoDeletes bool
	// DelegatesAllowance, if set, is the highest allowance of a call that a delegate makes.
	DelegatesAllowance *int
	Logger             *slog.Logger
	Metrics            prometheus.Registerer
	// PublicURL is the base of each proposal's review_url.
	PublicURL string
	// NotifyURL is the webhook that Notify posts to, and NotifySecret signs what it posts.
	NotifyURL, NotifySecret string
	// Clock tells the time for every rule. It defaults to time.Now.
	Clock func() time.Time
}

// cacheSize is how many entries each of the small caches keeps.
const cacheSize = 10_000

// A Service serves all of the RPCs from one database.
type Service struct {
	config Config
	store  *store.Store
	calls  *telemetry.Calls

	rate                         *limit.Rate
	inFlight, watches, bulkSlots *limit.Slots
	memory                       *limit.Budget
	turns                        *limit.Turns

	local           sync.Map // the credentials that exist only in this process, by secret
	operatorKey     []byte   // signs the tokens of OperatorToken
	credentials     cache.Cache[*credential]
	rights          cache.Cache[*access.Rights]
	heads           cache.Cache[store.Head] // by tenant, for Watch
	feedPages       cache.Cache[*history.FeedPage]
	delegatedTokens cache.Cache[*store.Token] // those that delegates name
	diffs           cache.Cache[*preview.List]
	dryRuns         cache.Cache[*dryRun]
	names           cache.Cache[string] // those that are stored, by tenant and user

	desk *review.Desk
	// webhook is nil if this process delivers no notifications.
	webhook *webhook

	// alwaysCascades is what the last write found. It only tells whether a delete may be slow.
	alwaysCascades atomic.Bool

	running runningCalls

	baseURL atomic.Value // a string, to which a proposal's path is added

	draining chan struct{}
	drain    sync.Once
}

// Open opens the database.
func Open(ctx context.Context, config Config) (*Service, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if config.Clock == nil {
		config.Clock = time.Now
	}
	if err := config.Rules.check(); err != nil {
		return nil, err
	}
	if config.HistoryRetention < 0 || config.MaxInFlight < 0 || config.PoolSize < 0 {
		return nil, errors.New("history retention, calls in flight and pool size cannot be negative; " +
			"use 0 for the default")
	}
	hook, err := newWebhook(config.NotifyURL, config.NotifySecret)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, store.Config{
		Database:   config.Database,
		PoolSize:   config.PoolSize,
		Distribute: config.Distribute,
		Logger:     config.Logger,
		Metrics:    config.Metrics,
	})
	if err != nil {
		return nil, err
	}
	s := &Service{
		config:          config,
		store:           db,
		webhook:         hook,
		calls:           telemetry.NewCalls("rpc", config.Logger, config.Metrics),
		rate:            limit.NewRate(config.RateLimit),
		inFlight:        limit.NewSlots("calls", config.MaxInFlight),
		watches:         limit.NewSlots("Watch streams", config.MaxInFlight),
		bulkSlots:       limit.NewSlots("imports and exports", 4),
		memory:          newMemoryBudget(),
		operatorKey:     []byte(newSecret()),
		credentials:     cache.New[*credential](cacheSize, wire.CredentialMaxAge),
		rights:          cache.New[*access.Rights](cacheSize, 10*time.Minute),
		heads:           cache.New[store.Head](cacheSize, watchInterval),
		feedPages:       newFeedCache(),
		delegatedTokens: cache.New[*store.Token](cacheSize, wire.CredentialMaxAge),
		diffs:           cache.NewWeighted(cachedEffectBytes, 30*time.Minute, (*preview.List).Footprint),
		dryRuns:         cache.NewWeighted(cachedEffectBytes, 5*time.Minute, (*dryRun).footprint),
		names:           cache.New[string](cacheSize, 10*time.Minute),
		turns:           limit.NewTurns(plansPerUser),
		draining:        make(chan struct{}),
	}
	s.running = runningCalls{isRevoked: s.isRevoked, byToken: map[tokenKey]map[*runningCall]bool{}}
	s.desk = review.NewDesk(2*cachedEffectBytes, s.authorOf)
	s.baseURL.Store(strings.TrimSuffix(strings.TrimSuffix(config.PublicURL, "/"), "/mcp"))
	if config.Metrics != nil {
		config.Metrics.MustRegister(syncCollector{s})
	}
	if err := s.storeRules(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *Service) now() time.Time { return s.config.Clock() }

// These types carry the RPC methods, which work only behind the interceptors.
type (
	folderService struct{ *Service }
	accessService struct{ *Service }
	reviewService struct{ *Service }
	fileService   struct{ *Service }
	// syncService keeps what the Directus sync needs between its passes. The sync itself is a client.
	syncService struct{ *Service }
)

// Server returns the services behind their interceptors, ready for any transport.
func (s *Service) Server() *connect.Server {
	server := connect.NewServer(s.admit, validation())
	folderv1connect.RegisterFolderServiceHandler(server, folderService{s})
	folderv1connect.RegisterAccessServiceHandler(server, accessService{s})
	folderv1connect.RegisterReviewServiceHandler(server, reviewService{s})
	folderv1connect.RegisterSyncServiceHandler(server, syncService{s})
	folderv1connect.RegisterFileServiceHandler(server, fileService{s})
	return server
}

// Ping fails if the database cannot be used.
func (s *Service) Ping(ctx context.Context) error { return s.store.Ping(ctx) }

// Drain ends every Watch, present and future, in a way that lets its client resume elsewhere.
func (s *Service) Drain() { s.drain.Do(func() { close(s.draining) }) }

// Close closes the database.
func (s *Service) Close() error { return s.store.Close() }
