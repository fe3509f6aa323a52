package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A postgresSession is a connection that is in use.
//
// A direct one has its settings already, and keeps prepared statements. One that goes through a pooler
// works only in transactions, applies the settings to each, and prepares nothing.
type postgresSession struct {
	engine   *postgresEngine
	borrower borrower
	c        *sql.Conn
	pooled   bool
	// wroteMany says that a writer has sent many rows.
	wroteMany bool
}

func (s *postgresSession) conn() *sql.Conn { return s.c }

func (s *postgresSession) needsTransaction() bool { return s.pooled }

// lost also retires the rest of the pool, if the connection has broken.
func (s *postgresSession) lost() bool {
	err := withDriver(s.c, func(conn *pgx.Conn) error {
		if conn.IsClosed() {
			return driver.ErrBadConn
		}
		return nil
	})
	if err != nil {
		s.engine.connections.retire()
	}
	return err != nil
}

func (s *postgresSession) release(broken bool) {
	if s.wroteMany {
		s.engine.largeWrites.Add(1)
	}
	if broken {
		discard(s.c)
	}
	s.c.Close()
	s.engine.shares.giveBack(s.borrower)
}

func (s *postgresSession) begin(ctx context.Context, sql string) ([]statement, error) {
	var opening []statement
	if s.pooled {
		// This needs a round trip of its own, because the driver has statements described before it sends
		// any of a batch, and their tables are found only once the search path is set.
		if _, err := s.c.ExecContext(ctx, sql+"; "+s.engine.setForTransaction); err != nil {
			return nil, err
		}
	} else {
		opening = append(opening, statement{sql: sql, prepared: true})
	}
	if s.borrower.write {
		opening = append(opening, statement{sql: s.engine.config.markWriter(), prepared: true})
		if s.engine.tables.sharding == distributed {
			opening = append(opening, statement{sql: shareLockTimeout, prepared: true})
		}
	}
	return opening, nil
}

func (s *postgresSession) run(ctx context.Context, statements []statement) error {
	return withDriver(s.c, func(conn *pgx.Conn) error {
		// DISCARD may stand neither before a BEGIN nor in a failed transaction, so it goes before a query.
		query := slices.IndexFunc(statements, func(st statement) bool { return len(st.args) > 0 })
		if query >= 0 && s.plansAreStale(stateOf(conn), statements) {
			statements = slices.Insert(slices.Clip(statements), query, statement{sql: "DISCARD PLANS", prepared: true})
		}
		for _, st := range statements {
			if st.prepared && !s.pooled {
				if _, err := conn.Prepare(ctx, st.sql, st.sql); err != nil { // at most once a connection
					return err
				}
			}
		}
		if len(statements) == 1 {
			rows, _ := conn.Query(ctx, statements[0].sql, statements[0].args...) // rows holds the error
			defer rows.Close()
			return statements[0].read(rows)
		}
		var batch pgx.Batch
		for _, st := range statements {
			batch.Queue(st.sql, st.args...).Query(func(rows pgx.Rows) error { return st.read(rows) })
		}
		return conn.SendBatch(ctx, &batch).Close()
	})
}

// manyRows is how many rows a round trip must carry for planning to be a small part of its cost.
const manyRows = 256

// plansAreStale reports whether the connection should forget its plans before it runs the statements.
//
// PostgreSQL keeps a plan, also for the check of a foreign key, until the table is next analyzed. One that
// was made for a tiny table may read a whole tenant for each row. So large work is planned anew, and so is
// each connection's next work after a large write, which may have grown a table.
func (s *postgresSession) plansAreStale(state *connectionState, statements []statement) bool {
	rows := 0
	for _, st := range statements {
		rows += st.rows
	}
	largeWrites := s.engine.largeWrites.Load()
	stale := rows >= manyRows || state.plannedAfter != largeWrites
	state.plannedAfter = largeWrites
	s.wroteMany = s.wroteMany || rows >= manyRows && s.borrower.write
	return stale
}
