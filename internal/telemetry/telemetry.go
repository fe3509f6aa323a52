// Package telemetry gives RPCs and tool calls the same request ids, spans, metrics and log lines.
package telemetry

import (
	"context"
	"log/slog"
	"regexp"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/folderd/folderd/internal/fault"
)

// Buckets are the bounds, in seconds, of every latency histogram.
var Buckets = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}

var plainID = regexp.MustCompile(`^[\w.:=/+-]{1,128}$`)

// RequestID returns the id that a client sent, if it is fit for a log, or else a new one.
func RequestID(sent string) string {
	if sent != "" && plainID.MatchString(sent) {
		return sent
	}
	return uuid.NewString()
}

// Headers is what http.Header and connect.Header share.
type Headers interface {
	Get(key string) string
	Set(key, value string)
}

type carrier struct{ Headers }

func (carrier) Keys() []string { return nil }

// Extract continues the trace that the headers name, if they name one.
func Extract(ctx context.Context, h Headers) context.Context {
	return propagation.TraceContext{}.Extract(ctx, carrier{h})
}

// Inject names the trace of ctx in the headers.
func Inject(ctx context.Context, h Headers) { propagation.TraceContext{}.Inject(ctx, carrier{h}) }

// Calls observes one kind of call.
type Calls struct {
	kind    string
	logger  *slog.Logger
	tracer  trace.Tracer
	seconds *prometheus.HistogramVec
}

// NewCalls observes calls of a kind, "rpc" or "tool". A nil registerer drops the metrics.
func NewCalls(kind string, logger *slog.Logger, metrics prometheus.Registerer) *Calls {
	seconds := promauto.With(metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "folderd_" + kind + "_duration_seconds",
		Help:    "The time that each " + kind + " call took, by name and result.",
		Buckets: Buckets,
	}, []string{kind, "code"})
	return &Calls{kind: kind, logger: logger, tracer: otel.Tracer("folderd"), seconds: seconds}
}

// Call is one call in progress.
type Call struct {
	// Name is the RPC or tool. It becomes a metric label, so a client must not be free to choose it.
	Name      string
	RequestID string
	// Tenant and User are set once they are known.
	Tenant, User string
	// Level is that of the log line, unless the server is at fault.
	Level slog.Level

	calls *Calls
	span  trace.Span
	start time.Time
}

// Start begins a call, which End must finish.
func (c *Calls) Start(ctx context.Context, name, requestID string) (context.Context, *Call) {
	ctx, span := c.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer))
	return ctx, &Call{Name: name, RequestID: requestID, calls: c, span: span, start: time.Now()}
}

// End records the call. It returns err as the caller should see it, with the request id, or nil.
func (c *Call) End(ctx context.Context, err error) *fault.Error {
	took := time.Since(c.start)
	code := "OK"
	level := c.Level
	var failure *fault.Error
	var cause slog.Attr
	if err != nil {
		failure = fault.From(err).WithRequestID(c.RequestID)
		failure.SayElapsed(took)
		code = failure.Code()
		if failure.Cause != nil && !fault.Canceled.Is(failure) {
			level, cause = slog.LevelError, slog.String("cause", failure.Cause.Error())
		}
		c.span.SetStatus(codes.Error, code)
	}
	if c.span.IsRecording() {
		c.span.SetName(c.Name)
		c.span.SetAttributes(attribute.String("folderd.tenant", c.Tenant),
			attribute.String("folderd.request_id", c.RequestID))
	}
	c.span.End()
	c.calls.seconds.WithLabelValues(c.Name, code).Observe(took.Seconds())
	c.calls.logger.LogAttrs(ctx, level, c.calls.kind,
		slog.String("name", c.Name), slog.String("code", code), slog.Float64("ms", float64(took.Microseconds())/1000),
		slog.String("tenant", c.Tenant), slog.String("user", c.User), slog.String("request_id", c.RequestID), cause)
	return failure
}
