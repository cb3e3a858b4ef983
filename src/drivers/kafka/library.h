#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include "base/library.h"

namespace syncline::kafka {

struct Api {
  Library library{"librdkafka.so.1", "Install librdkafka: apt install librdkafka1."};
  SYNCLINE_FROM(library, rd_kafka_CreateTopics);
  SYNCLINE_FROM(library, rd_kafka_CreateTopics_result_topics);
  SYNCLINE_FROM(library, rd_kafka_NewTopic_destroy);
  SYNCLINE_FROM(library, rd_kafka_NewTopic_new);
  SYNCLINE_FROM(library, rd_kafka_NewTopic_set_config);
  SYNCLINE_FROM(library, rd_kafka_abort_transaction);
  SYNCLINE_FROM(library, rd_kafka_assign);
  SYNCLINE_FROM(library, rd_kafka_begin_transaction);
  SYNCLINE_FROM(library, rd_kafka_clusterid);
  SYNCLINE_FROM(library, rd_kafka_commit);
  SYNCLINE_FROM(library, rd_kafka_commit_transaction);
  SYNCLINE_FROM(library, rd_kafka_conf_destroy);
  SYNCLINE_FROM(library, rd_kafka_conf_new);
  SYNCLINE_FROM(library, rd_kafka_conf_set);
  SYNCLINE_FROM(library, rd_kafka_conf_set_error_cb);
  SYNCLINE_FROM(library, rd_kafka_conf_set_log_cb);
  SYNCLINE_FROM(library, rd_kafka_conf_set_opaque);
  SYNCLINE_FROM(library, rd_kafka_conf_set_rebalance_cb);
  SYNCLINE_FROM(library, rd_kafka_consume_queue);
  SYNCLINE_FROM(library, rd_kafka_consume_start_queue);
  SYNCLINE_FROM(library, rd_kafka_consume_stop);
  SYNCLINE_FROM(library, rd_kafka_consumer_close_queue);
  SYNCLINE_FROM(library, rd_kafka_consumer_closed);
  SYNCLINE_FROM(library, rd_kafka_consumer_poll);
  SYNCLINE_FROM(library, rd_kafka_controllerid);
  SYNCLINE_FROM(library, rd_kafka_destroy_flags);
  SYNCLINE_FROM(library, rd_kafka_err2name);
  SYNCLINE_FROM(library, rd_kafka_err2str);
  SYNCLINE_FROM(library, rd_kafka_error_code);
  SYNCLINE_FROM(library, rd_kafka_error_destroy);
  SYNCLINE_FROM(library, rd_kafka_error_is_retriable);
  SYNCLINE_FROM(library, rd_kafka_error_string);
  SYNCLINE_FROM(library, rd_kafka_event_CreateTopics_result);
  SYNCLINE_FROM(library, rd_kafka_event_destroy);
  SYNCLINE_FROM(library, rd_kafka_event_error);
  SYNCLINE_FROM(library, rd_kafka_get_watermark_offsets);
  SYNCLINE_FROM(library, rd_kafka_init_transactions);
  SYNCLINE_FROM(library, rd_kafka_last_error);
  SYNCLINE_FROM(library, rd_kafka_mem_free);
  SYNCLINE_FROM(library, rd_kafka_message_destroy);
  SYNCLINE_FROM(library, rd_kafka_message_errstr);
  SYNCLINE_FROM(library, rd_kafka_message_timestamp);
  SYNCLINE_FROM(library, rd_kafka_metadata);
  SYNCLINE_FROM(library, rd_kafka_metadata_destroy);
  SYNCLINE_FROM(library, rd_kafka_msg_partitioner_murmur2);
  SYNCLINE_FROM(library, rd_kafka_new);
  SYNCLINE_FROM(library, rd_kafka_offsets_for_times);
  SYNCLINE_FROM(library, rd_kafka_poll);
  SYNCLINE_FROM(library, rd_kafka_produce);
  SYNCLINE_FROM(library, rd_kafka_queue_destroy);
  SYNCLINE_FROM(library, rd_kafka_queue_get_consumer);
  SYNCLINE_FROM(library, rd_kafka_queue_new);
  SYNCLINE_FROM(library, rd_kafka_queue_poll);
  SYNCLINE_FROM(library, rd_kafka_subscribe);
  SYNCLINE_FROM(library, rd_kafka_topic_destroy);
  SYNCLINE_FROM(library, rd_kafka_topic_new);
  SYNCLINE_FROM(library, rd_kafka_topic_partition_list_add);
  SYNCLINE_FROM(library, rd_kafka_topic_partition_list_destroy);
  SYNCLINE_FROM(library, rd_kafka_topic_partition_list_new);
  SYNCLINE_FROM(library, rd_kafka_topic_result_error);
  SYNCLINE_FROM(library, rd_kafka_topic_result_error_string);
};

inline const Api& api() {
  static const Api loaded;
  return loaded;
}

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

}  // namespace syncline::kafka
