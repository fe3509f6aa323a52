package store

import (
	"context"
	"errors"
	"math/bits"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"gorm.io/gorm"

	"github.com/folderd/folderd/internal/limit"
)

const selectHead = "SELECT revision, last_node, access_epoch, reports FROM tenants WHERE tenant = $1"

// Head is a tenant's counters.
type Head struct {
	// Revision is that of the newest change.
	Revision int64
	// AccessEpoch differs whenever someone's grants, or where they lie, may differ.
	AccessEpoch int64
	// Reports differs whenever holds or files may differ, since reports do not advance the revision.
	Reports int64
	nodes   int64
}

// Tx is a transaction on one tenant that can only read. It keeps the folders that it has loaded.
type Tx struct {
	Head
	stored  Head // as the database has it
	ctx     context.Context
	spans   []trace.Span // those of the calls on whose behalf statements now run
	store   *Store
	session session
	tenant  string
	open    bool // a transaction may have begun, and has not ended

	// claim is that of the call which is running, and keptBytes what the running statements have loaded.
	claim     *limit.Claim
	keptBytes int

	policy Policy // zero until it is read
	cache  txCache
	reads  reads
	// pending has the rows that a WriteTx has yet to send. They go out with its next round trip.
	pending pending
	// displacedAny says that a folder has moved, gone or come back, and so the epoch may have advanced.
	displacedAny bool
	writes       int // counts writes, held back or not
}

// A RecordTx may also write records that are no part of the tree, such as drafts and proposals.
type RecordTx struct{ *Tx }

// A WriteTx holds the tenant's lock, and may also write the tree, its history and its grants.
type WriteTx struct{ RecordTx }

// WriteRecords runs fn in a transaction that takes no lock on the tenant. One user's take turns.
func (s *Store) WriteRecords(ctx context.Context, tenant, user string, fn func(RecordTx) error) error {
	run := func(tx *Tx) error {
		b := tx.builder()
		turn := "INSERT INTO authors (tenant, made_by) VALUES ($1, " + b.arg(user) + ")" + replacing("made_by", "made_by")
		if err := tx.begin(s.dialect.beginWrite, b.prepared(turn, nil), tx.loadHead(selectHead, nil)); err != nil {
			return err
		}
		if err := fn(RecordTx{tx}); err != nil {
			return err
		}
		return tx.commit()
	}
	for {
		if err := s.withSession(ctx, borrower{tenant, true}, run); !isLockTimeout(err) {
			return err
		}
	}
}

// View runs fn on one snapshot of a tenant. It takes no lock.
func (s *Store) View(ctx context.Context, tenant string, fn func(*Tx) error) error {
	return s.withSession(ctx, borrower{tenant: tenant}, func(tx *Tx) error {
		first := append([]statement{tx.loadHead(selectHead, nil), tx.loadPolicy()}, tx.loadExpected()...)
		if err := tx.begin(s.dialect.beginRead, first...); err != nil {
			return err
		}
		return fn(tx)
	})
}

func (tx *Tx) loadHead(sql string, found *bool) statement {
	return tx.builder().prepared(sql, func(row scanner) error {
		err := row.Scan(&tx.Revision, &tx.nodes, &tx.AccessEpoch, &tx.Reports)
		tx.stored = tx.Head
		if found != nil {
			*found = true
		}
		return err
	})
}

// lock begins a write: it takes the tenant's lock and loads what will be needed. Each of these is a
// statement of its own, because one that waited for the lock would go on to read stale rows.
func (tx *WriteTx) lock(prefetch Prefetch) error {
	var found bool
	lock := tx.loadHead(selectHead+tx.store.dialect.forUpdate, &found)
	load := tx.prefetch(prefetch)
	err := tx.begin(tx.store.dialect.beginWrite, append([]statement{lock, tx.loadPolicy()}, load...)...)
	if err != nil || found {
		return err
	}
	create := tx.builder().prepared("INSERT INTO tenants (tenant) VALUES ($1) ON CONFLICT DO NOTHING", nil)
	tx.cache = txCache{} // It was read without the lock.
	return tx.exec(create, lock)
}

func (tx *Tx) commit() error {
	var statements []statement
	if tx.Head != tx.stored {
		b := tx.builder()
		statements = append(statements, b.prepared("UPDATE tenants SET revision = "+b.arg(tx.Revision)+
			", last_node = "+b.arg(tx.nodes)+
			", reports = "+b.arg(tx.Reports)+
			", access_epoch = access_epoch + "+b.arg(tx.AccessEpoch-tx.stored.AccessEpoch)+" WHERE tenant = $1", nil))
	}
	if err := tx.query(append(statements, statement{sql: "COMMIT", prepared: true})...); err != nil {
		return err
	}
	tx.open = false
	doubled := bits.Len64(uint64(tx.nodes)) > bits.Len64(uint64(tx.stored.nodes))
	if doubled && tx.nodes >= 256 {
		tx.store.engine.grew()
	}
	return nil
}

// AccessChanged notes that someone's rights may now differ.
func (tx *WriteTx) AccessChanged() {
	tx.AccessEpoch++
	tx.writes++
}

// AccessCommitted reports whether the rights seen now are committed ones, and so fit to cache.
func (tx *Tx) AccessCommitted() bool {
	return tx.AccessEpoch == tx.stored.AccessEpoch && !tx.displacedAny
}

// A storageError is one after which the transaction cannot go on.
type storageError struct{ error }

func (e storageError) Unwrap() error { return e.error }

// afterExec is set only in tests, to count the work of each statement.
var afterExec func(*Tx, []statement)

// exec runs statements that do not depend on the pending rows.
func (tx *Tx) exec(statements ...statement) error {
	if len(statements) == 0 {
		return nil
	}
	start := time.Now()
	tx.keptBytes = 0
	err := tx.session.run(tx.ctx, statements)
	if afterExec != nil && err == nil {
		afterExec(tx, statements)
	}
	if len(tx.spans) > 0 {
		texts := make([]string, len(statements))
		for i, st := range statements {
			texts[i] = st.sql
		}
		tx.trace(start, strings.Join(texts, ";\n"), err)
	}
	return tx.failed(err)
}

// orm runs one GORM operation on the tenant's rows, after the writes held back.
func (tx *Tx) orm(operation func(db *gorm.DB) *gorm.DB) error {
	return tx.ormAllTenants(func(db *gorm.DB) *gorm.DB { return operation(db.Where("tenant = ?", tx.tenant)) })
}

func (tx *Tx) ormAllTenants(operation func(db *gorm.DB) *gorm.DB) error {
	if err := tx.query(); err != nil {
		return err
	}
	db := tx.store.orm.WithContext(tx.ctx)
	db.Statement.ConnPool = tx.session.conn()
	start := time.Now()
	result := operation(db)
	tx.trace(start, result.Statement.Table, result.Error)
	return tx.failed(result.Error)
}

func (tx *Tx) failed(err error) error {
	if err == nil {
		return nil
	}
	if tx.ctx.Err() == nil && tx.session.lost() {
		err = connectionError{err}
	}
	return storageError{mapDriverError(tx.ctx, err)}
}

func isStorage(err error) bool {
	_, ok := errors.AsType[storageError](err)
	return ok
}

// trace adds a span for a round trip to the trace of each call that it served.
func (tx *Tx) trace(start time.Time, text string, err error) {
	for _, parent := range tx.spans {
		_, span := parent.TracerProvider().Tracer("folderd").Start(trace.ContextWithSpan(tx.ctx, parent), "sql",
			trace.WithTimestamp(start), trace.WithSpanKind(trace.SpanKindClient),
			trace.WithAttributes(attribute.String("db.query.text", text[:min(len(text), 4096)])))
		if err != nil {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

// Err returns an error once the caller has gone or run out of time. Long work between statements asks it.
func (tx *Tx) Err() error { return tx.failed(tx.ctx.Err()) }
