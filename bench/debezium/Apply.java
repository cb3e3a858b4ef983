import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.io.IOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Runs Debezium with the settings on standard input. It folds each batch by key, upserts the rows into the database at
 * the JDBC address that is its argument, and prints how many changes it has had. The backlog has no deletes.
 */
public final class Apply {
  private final Connection target;
  private final boolean isPostgres;
  private long seen;

  private Apply(String address) throws SQLException {
    target = DriverManager.getConnection(address);
    target.setAutoCommit(false);
    isPostgres = address.startsWith("jdbc:postgresql");
  }

  /** Never ends by itself. */
  public static void main(String[] arguments) throws IOException, SQLException {
    Properties settings = new Properties();
    settings.load(System.in);
    Apply apply = new Apply(arguments[0]);
    try (DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine =
        DebeziumEngine.create(Connect.class)
            .using(settings)
            .using((success, message, error) -> System.err.println(message + ": " + error))
            .notifying(
                (events, committer) -> {
                  apply.take(events.stream().map(ChangeEvent::value).toList());
                  for (var event : events) {
                    committer.markProcessed(event);
                  }
                  committer.markBatchFinished();
                })
            .build()) {
      engine.run();
    }
  }

  private void take(List<SourceRecord> records) {
    Map<String, Map<Object, SourceRecord>> topics = new HashMap<>();
    for (SourceRecord record : records) {
      if (record.valueSchema() != null && record.valueSchema().field("op") != null) {
        topics.computeIfAbsent(record.topic(), topic -> new LinkedHashMap<>()).put(record.key(), record);
        ++seen;
      }
    }
    try {
      for (Map<Object, SourceRecord> changes : topics.values()) {
        upsert(changes.values());
      }
      target.commit();
    } catch (SQLException error) {
      throw new IllegalStateException(error);
    }
    System.out.println(seen);
  }

  private void upsert(Collection<SourceRecord> records) throws SQLException {
    SourceRecord first = records.iterator().next();
    List<Field> fields = first.valueSchema().field("after").schema().fields();
    String key = first.keySchema().fields().get(0).name();
    String sql =
        "INSERT INTO " + first.topic().replaceAll(".*\\.", "")
            + " (" + listed(fields, "@") + ") VALUES (" + listed(fields, "?") + ") "
            + (isPostgres
                ? "ON CONFLICT (" + key + ") DO UPDATE SET " + listed(fields, "@ = excluded.@")
                : "ON DUPLICATE KEY UPDATE " + listed(fields, "@ = VALUES(@)"));
    try (PreparedStatement statement = target.prepareStatement(sql)) {
      for (SourceRecord record : records) {
        Struct row = ((Struct) record.value()).getStruct("after");
        for (Field field : fields) {
          statement.setObject(field.index() + 1, valueOf(row, field));
        }
        statement.addBatch();
      }
      statement.executeBatch();
    }
  }

  private static String listed(List<Field> fields, String pattern) {
    return fields.stream().map(field -> pattern.replace("@", field.name())).collect(Collectors.joining(", "));
  }

  private static Object valueOf(Struct row, Field field) {
    if (row.get(field) instanceof Long micros && "io.debezium.time.MicroTimestamp".equals(field.schema().name())) {
      return LocalDateTime.ofInstant(Instant.EPOCH.plus(micros, ChronoUnit.MICROS), ZoneOffset.UTC);
    }
    return row.get(field);
  }
}
