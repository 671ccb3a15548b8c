//! Writes a pack and its index, as `gitformat-pack` describes them. `git index-pack` would cost a process for
//! every few events, and gix's writer names the files before they are on disk.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use flate2::write::ZlibEncoder;
use flate2::{Compression, CrcWriter};
use gix::ObjectId;
use gix::objs::Kind;
use gix::odb::pack::data::{self, entry::Header};
use tempfile::NamedTempFile;

/// `git gc` clears away files that start with `tmp_`.
pub const DRAFT_PREFIXES: [&str; 2] = ["tmp_pack_looper", "tmp_idx_looper"];
const INDEX_HEADER: &[u8] = b"\xfftOc\0\0\0\x02";

/// In the order of their ids.
pub type PackContent = std::collections::BTreeMap<ObjectId, (Kind, Vec<u8>)>;
type Output = gix::hash::io::Write<BufWriter<NamedTempFile>>;

/// Both files are synced, and still have temporary names.
pub struct TemporaryPack {
    pub name: String,
    pub pack: NamedTempFile,
    pub index: NamedTempFile,
}

struct Placement {
    checksum: u32,
    offset: i32,
}

pub fn draft(directory: &Path, objects: &PackContent, hash: gix::hash::Kind) -> io::Result<TemporaryPack> {
    let mut placements = Vec::new();
    let (pack, name) = write_synced(directory, DRAFT_PREFIXES[0], hash, |output| {
        placements = write_pack(output, objects)?;
        Ok(())
    })?;
    let (index, _) = write_synced(directory, DRAFT_PREFIXES[1], hash, |output| {
        write_index(output, objects, &placements, name)
    })?;
    Ok(TemporaryPack { name: name.to_string(), pack, index })
}

/// Each of the two files ends in a hash of the rest.
fn write_synced(
    directory: &Path,
    prefix: &str,
    hash: gix::hash::Kind,
    write: impl FnOnce(&mut Output) -> io::Result<()>,
) -> io::Result<(NamedTempFile, ObjectId)> {
    let file = NamedTempFile::with_prefix_in(prefix, directory)?;
    let mut output = Output::new(BufWriter::with_capacity(64 << 10, file), hash);
    write(&mut output)?;
    let Output { hash, mut inner } = output;
    let trailer = hash.try_finalize().map_err(io::Error::other)?;
    inner.write_all(trailer.as_bytes())?;
    let file = inner.into_inner()?;
    // Git has given the folder the mode that `core.sharedRepository` asks for.
    file.as_file()
        .set_permissions(Permissions::from_mode(directory.metadata()?.permissions().mode() & 0o444))?;
    file.as_file().sync_all()?;
    Ok((file, trailer))
}

fn write_pack(output: &mut Output, objects: &PackContent) -> io::Result<Vec<Placement>> {
    let header = data::header::encode(data::Version::V2, objects.len().try_into().map_err(io::Error::other)?);
    output.write_all(&header)?;
    let (mut length, mut placements) = (header.len() as u64, Vec::new());
    for (kind, content) in objects.values() {
        let header = match kind {
            Kind::Commit => Header::Commit,
            Kind::Tree => Header::Tree,
            Kind::Blob => Header::Blob,
            Kind::Tag => Header::Tag,
        };
        let mut entry = CrcWriter::new(&mut *output);
        header.write_to(content.len() as u64, &mut entry)?;
        let mut compressor = ZlibEncoder::new(entry, Compression::new(2));
        compressor.write_all(content)?;
        let entry = compressor.finish()?;
        // Past 2 GiB an index needs a second table. Anything that large is left to git.
        let offset = length.try_into().map_err(io::Error::other)?;
        placements.push(Placement { checksum: entry.crc().sum(), offset });
        length += u64::from(entry.crc().amount());
    }
    Ok(placements)
}

fn write_index(
    output: &mut Output,
    objects: &PackContent,
    placements: &[Placement],
    pack: ObjectId,
) -> io::Result<()> {
    let first_bytes: Vec<_> = objects.keys().map(|id| id.first_byte()).collect();
    let mut index = INDEX_HEADER.to_vec();
    index.extend(
        (0..=u8::MAX)
            .flat_map(|byte| (first_bytes.partition_point(|first| *first <= byte) as u32).to_be_bytes()),
    );
    index.extend(objects.keys().flat_map(|id| id.as_bytes()));
    index.extend(placements.iter().flat_map(|placed| placed.checksum.to_be_bytes()));
    index.extend(placements.iter().flat_map(|placed| placed.offset.to_be_bytes()));
    index.extend(pack.as_bytes());
    output.write_all(&index)
}
