// leveldb MIX [SCALE]: writes, reads and scans a database in memory. MIX is a file of settings.

#include <cstdint>
#include <deque>
#include <fstream>
#include <iostream>
#include <map>
#include <memory>
#include <random>

#include "helpers/memenv/memenv.h"
#include "leveldb/db.h"
#include "leveldb/env.h"
#include "leveldb/filter_policy.h"
#include "leveldb/write_batch.h"

// Compacts between operations and not on another thread, so that every run does the same work.
class PatientEnv : public leveldb::EnvWrapper {
public:
  PatientEnv() : EnvWrapper(leveldb::NewMemEnv(leveldb::Env::Default())) {}
  void Schedule(void (*job)(void *), void *argument) override { jobs.emplace_back(job, argument); }
  void catchUp() {
    for (; !jobs.empty(); jobs.pop_front())
      jobs.front().first(jobs.front().second);
  }

private:
  std::deque<std::pair<void (*)(void *), void *>> jobs;
};

int main(int argc, char **argv) {
  std::ifstream file(argc > 1 ? argv[1] : "");
  std::map<std::string, unsigned> mix;
  for (std::string name; file >> name;)
    file >> mix[name];
  if (mix.empty()) {
    std::cerr << "usage: leveldb MIX [SCALE]\n";
    return 2;
  }
  const int scale = argc > 2 ? std::stoi(argv[2]) : 20;
  const unsigned keys = mix.at("keys"), valueBytes = mix.at("value-bytes"), batch = mix.at("batch"),
                 reads = mix.at("reads"), scan = mix.at("scan");
  std::minstd_rand random(mix.at("seed"));
  auto key = [&] { return "user" + std::to_string(random() % keys * 7919); };

  PatientEnv env;
  leveldb::Options options;
  options.env = &env;
  options.create_if_missing = true;
  options.write_buffer_size = 64 << 10;
  options.filter_policy = leveldb::NewBloomFilterPolicy(10);
  leveldb::DB *database;
  if (!leveldb::DB::Open(options, "/db", &database).ok())
    return 1;

  uint64_t digest = 0;
  std::string value;
  for (int step = 0; step < 1500 * scale; step++) {
    leveldb::WriteBatch changes;
    for (unsigned change = 0; change < batch; change++) {
      value.assign(1 + random() % valueBytes, 'a' + step % 26);
      random() % 8 ? changes.Put(key(), value) : changes.Delete(key());
    }
    if (!database->Write({}, &changes).ok())
      return 1;
    for (unsigned read = 0; read < reads; read++)
      digest = digest * 31 + (database->Get({}, key(), &value).ok() ? value.size() : 0);

    std::unique_ptr<leveldb::Iterator> cursor(database->NewIterator({}));
    cursor->Seek(key());
    for (unsigned row = 0; row < scan && cursor->Valid(); row++) {
      digest = digest * 31 + cursor->key().size() + cursor->value()[0];
      step % 4 ? cursor->Next() : cursor->Prev();
    }
    cursor.reset();
    env.catchUp();
  }
  std::cout << digest << std::endl;
  delete database;
}
